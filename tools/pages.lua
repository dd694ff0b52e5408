-- The help pages' entries, for tools that run before Batten is built. luacheck loads this in Lua 5.1.
local modules = debug.getinfo(1, "S").source:match "^@(.-)tools/pages%.lua$" .. "modules/"

-- A page is a module whose value is its text.
local function load_module(name)
  local path = modules .. name:gsub("%.", "/")
  local page = io.open(path .. ".txt")
  if not page then return dofile(path .. ".lua") end
  local text = page:read "*a"
  page:close()
  return text
end

table.insert(package.searchers or rawget(package, "loaders"), function(name)
  return name:find "^help%." and load_module or nil
end)

return require "help.entries"
