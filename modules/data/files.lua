-- data.read and data.write, which go by the file's ending.
local check = require "base.check"
local formats = require "data.formats"

local files = {}

---@param who string
---@param path any
---@return table?
local function format_of(who, path)
  if type(path) ~= "string" or path == "" or path:find "\0" then
    check.fail("%s: the path of a file expected, got %s", who, check.describe(path))
  end
  local ending = path:lower():gsub("%.gz$", ""):match "%.(%w+)$"
  return formats[ending] and formats[ending](ending)
end

---@param path string
---@param options? table
---@return any
function files.read(path, options)
  local format = format_of("data.read", path) or require "data.delimited.read"
  return format.read(require("data.watch").reading(path), options)
end

---@param path string
---@param value any
function files.write(path, value)
  local format = format_of("data.write", path) or require "data.delimited.write"
  format.write(path, value)
end

return files
