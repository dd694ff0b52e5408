-- The file formats that data.read and data.write know: from an ending, in lower case and without its dot, to a
-- function that returns a module with read(path, options) and write(path, value). Other endings are delimited text.
local check = require "base.check"

---@type table<string, fun(): table>
local formats = {
  npy = function() return (require "data.npy") end,
  pgm = function() return (require "data.pgm") end,
  png = function() return (require "data.png") end,
}

---Keeps files that are not text from being read or written as text.
---@param endings string
---@param reason string
local function refuse(endings, reason)
  local function fail(path) check.fail("%s: %s", path, reason) end
  for ending in endings:gmatch "%S+" do
    formats[ending] = function() return { read = fail, write = fail } end
  end
end

refuse("jpg jpeg gif bmp tif tiff webp ppm", "this kind of image is not supported; use a .png or .pgm file")
refuse("xls xlsx ods", "spreadsheets are not supported; use a CSV file")
refuse("gz bz2 xz zst zip npz", "compressed files and archives are not supported; use a plain file")

return formats
