-- The file formats that data.read and data.write know: ending, in lower case and without its dot, to a
-- function that returns a module with read(path, options) and write(path, value).
---@type table<string, fun(): table>
return {}
