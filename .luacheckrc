std = "lua54"
max_line_length = 120
exclude_files = { "build", "editor" }

-- Scripts and specs see the public names as globals; Batten's own source does not.
local public = {}
for _, entry in ipairs(require("tools.pages").list) do
  if not entry.owner and entry.kind ~= "class" then table.insert(public, entry.name) end
end
stds.batten = { read_globals = public }
files.scripts = { std = "lua54+batten" }
files.tests = { std = "lua54+batten" }
files["tests/**/*_spec.lua"] = { std = "lua54+batten+busted" }
files["**/types.lua"] = { unused = false, unused_args = false }
