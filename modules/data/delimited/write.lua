-- Writes a table, or a bare array, as delimited text.
local check = require "base.check"
local native = require "data.native"
local save = require "data.save"
local tables = require "data.table"

local writer = {}

---Names that look like data are told from it by quoting them all.
---@param file file*
---@param names string[]
---@param separator string
---@return boolean?, string?
local function write_header(file, names, separator)
  local cells, quoted = {}, false
  for j, name in ipairs(names) do
    cells[j] = { name }
    quoted = quoted or native.read_cell(name) ~= native.cell.TEXT or name:find "[:=]$" ~= nil
  end
  return native.write_rows(file, cells, 1, separator, quoted)
end

---@param path string
---@param value ArrayLike
function writer.write(path, value)
  local separator = path:lower():gsub("%.gz$", ""):find "%.tsv$" and "\t" or ","
  local t = tables.contents(value)
  local parts = t and t.columns or { native.array(value) }
  if t and #parts == 0 then check.fail("data.write: the table has no columns") end
  save(path, function(file)
    if t then
      local done, why = write_header(file, t.names, separator)
      if not done then return nil, why end
    end
    return native.write_rows(file, parts, t and t.rows or #parts[1], separator)
  end)
end

return writer
