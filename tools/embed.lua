-- Compiles the Lua layer into one C file: lua5.4 tools/embed.lua OUTPUT FILE...
-- modules/model/fit.lua becomes the module "model.fit", and interp/api.lua "interp.api".
-- A .txt file becomes a module whose value is its text.
local output, parts, entries = arg[1], { '#include "interp/registry.h"\n' }, {}

for index = 2, #arg do
  local path = arg[index]
  local file = assert(io.open(path, "rb"))
  local name = path:gsub("^modules/", ""):gsub("%.%a+$", ""):gsub("/", ".")
  local source = file:read "a"
  if path:find "%.txt$" then source = ("return %q"):format(source) end
  local code = string.dump(assert(load(source, "=[batten] " .. path, "t")))
  file:close()
  local bytes = code:gsub(".", function(byte) return ("\\%o"):format(byte:byte()) end)
  parts[#parts + 1] = ('static const char chunk%d[] = "%s";\n'):format(index, bytes)
  entries[#entries + 1] = ('  {"%s", chunk%d, %d},\n'):format(name, index, #code)
end

local file = assert(io.open(output, "w"))
assert(file:write(table.concat(parts), "const bt_chunk bt_chunks[] = {\n", table.concat(entries), "  {0}};\n"))
assert(file:close())
