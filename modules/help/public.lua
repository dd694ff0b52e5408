-- The public names, for help to tell which entry a value has. interp/api.lua, which gathers them, fills this table.
---@type table<string, any>
return {}
