-- The file formats that data.read and data.write know: from an ending, in lower case and without its dot, to a
-- function that returns a module with read(path, options) and write(path, value). Other endings are delimited text.
-- A further .gz is dealt with where the file is opened.
local check = require "base.check"

---@type table<string, fun(ending: string): table>
local formats = {
  asc = function() return (require "data.asc") end,
  npy = function() return (require "data.npy") end,
  pgm = function() return (require "data.pgm") end,
  png = function() return (require "data.png") end,
  xlsm = function() return (require "data.xlsx") end,
  xlsx = function() return (require "data.xlsx") end,
}

---Keeps files that are not text from being read or written as text.
---@param endings string
---@param reason string
local function refuse(endings, reason)
  local function fail(path) check.fail("%s: %s", path, reason) end
  local function refused() return { read = fail, write = fail } end
  for ending in endings:gmatch "%S+" do
    formats[ending] = refused
  end
end

refuse("jpg jpeg gif bmp tif tiff webp ppm", "this kind of image is not supported; use a .png or .pgm file")
refuse("xls xlsb ods", "this kind of spreadsheet is not supported; save it as .xlsx or CSV")
refuse("gz bz2 xz zst zip npz tar tgz 7z rar", "archives are not supported, nor any compression but one .gz")

-- Other programs' formats are not written as delimited text, but a file of such a name may well hold some.
local FOREIGN = [[
  nc nc4 cdf cdl h4 h5 hdf hdf4 hdf5 he5 zarr grib grib2 grb fits fit fts mat rds rda rdata sav dta sas7bdat xpt
  parquet feather arrow avro orc pkl pickle db sqlite sqlite3 mdb accdb dbf bin raw root arff jdx dx spc dcm nii wav
  shp shx geojson topojson gpkg gml gpx kml kmz grd dem bil img las laz geotiff dxf vtk vtu vti vts ply stl obj msh
  xml html htm yaml yml toml jsonl ndjson md tex rtf doc docx odt ppt pptx pdf ps eps svg lua
]]

---@param ending string
---@return table
local function foreign(ending)
  local function write(path) check.fail("cannot write %s: .%s is not a format of Batten's; use .csv", path, ending) end
  return { read = require("data.delimited.read").read, write = write }
end

for ending in FOREIGN:gmatch "%S+" do
  formats[ending] = foreign
end

return formats
