-- Compiles the Lua layer into one C file: lua5.4 tools/embed.lua OUTPUT FILE...
-- modules/model/fit.lua becomes the module "model.fit", and interp/api.lua "interp.api".
-- A .txt file becomes a module whose value is its text. The module "base.arities" is made from the help pages.
require "tools.pages"

local output, parts, entries = arg[1], { '#include "interp/registry.h"\n' }, {}

local function embed(name, path, source)
  local code, index = string.dump(assert(load(source, "=[batten] " .. path, "t"))), #entries + 1
  local bytes = code:gsub(".", function(byte) return ("\\%o"):format(byte:byte()) end)
  parts[#parts + 1] = ('static const char chunk%d[] = "%s";\n'):format(index, bytes)
  entries[index] = ('  {"%s", chunk%d, %d},\n'):format(name, index, #code)
end

for index = 2, #arg do
  local path = arg[index]
  local file <close> = assert(io.open(path, "rb"))
  local source = file:read "a"
  if path:find "%.txt$" then source = ("return %q"):format(source) end
  embed(path:gsub("^modules/", ""):gsub("%.%a+$", ""):gsub("/", "."), path, source)
end
embed("base.arities", "modules/help/arities.lua", (require "help.arities"))

table.sort(entries) -- by name: the quote that ends one comes before any of its characters

local file = assert(io.open(output, "w"))
assert(file:write(table.concat(parts), "const bt_chunk bt_chunks[] = {\n", table.concat(entries), "};\n"))
assert(file:write(("const size_t bt_chunk_count = %d;\n"):format(#entries)))
assert(file:close())
