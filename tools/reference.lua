-- Writes the reference page and the editor's definitions, from the project's root: build/batten tools/reference.lua
local internal = require "batten.internal"

for path, module in pairs { ["docs/reference.md"] = "help.markdown", ["editor/batten.lua"] = "help.definitions" } do
  local text = internal(module)
  local file = assert(io.open(path, "w"))
  assert(file:write(text))
  assert(file:close())
end
