-- ESRI's ASCII grids: lines of a key and its value, then the cells, row by row from the north. As a table, a grid has
-- the centre and the value of each cell.
local Source = require "data.delimited.source"
local check = require "base.check"
local native = require "data.native"
local reader = require "data.delimited.read"
local save = require "data.save"
local tables = require "data.table"

local asc = {}

local KEYS = {}
for key in ("ncols nrows xllcorner xllcenter yllcorner yllcenter cellsize dx dy nodata_value"):gmatch "%S+" do
  KEYS[key] = true
end

local USUAL_MARK = -9999 -- of a missing cell, also where the header names none
local MOST_CELLS = 1 << 28 -- to write, as for an image
local OFF_MESH = 0.01 -- of a cell: room for coordinates that were rounded when they were saved

---@param source Source
---@return table<string, number> header
---@return integer start the offset of the cells
local function read_header(source)
  local header, at = {}, source.text:skip_empty(source.start)
  while true do
    local key, word = source:line(at):lower():match "^%s*([%a_]+)%s+(%S+)%s*$"
    if not KEYS[key] or header[key] then return header, at end
    header[key] = select(2, native.read_cell(word))
    at = source.text:skip_empty(source.text:skip(at, 1))
  end
end

---The centres of the cells along x or y.
---@param source Source
---@param header table<string, number>
---@param axis "x"|"y"
---@param count number
---@return Array
local function centres(source, header, axis, count)
  local step, centre = header.cellsize or header["d" .. axis], header[axis .. "llcenter"]
  if not (step and step > 0 and step < math.huge) then source:fail "the grid's header lacks a positive cellsize" end
  local origin = centre or header[axis .. "llcorner"]
  if not origin or origin - origin ~= 0 then source:fail("the grid's header lacks a number for %sllcorner", axis) end
  return origin + step * (native.linspace(0, count - 1, count) + (centre and 0 or 0.5))
end

---@param source Source
---@param header table<string, number>
---@param start integer
---@return DataTable
local function read_grid(source, header, start)
  local cols, rows = header.ncols, header.nrows
  if not (cols >= 1 and rows >= 1 and cols % 1 == 0 and rows % 1 == 0) then
    source:fail("the grid's ncols and nrows must be whole numbers from 1, not %g and %g", cols, rows)
  end
  local room = math.min(cols * rows, (source.text:size() - start) // 2) -- a cell takes two bytes or more
  local values, found, stray = native.read_grid(source.text, start, room, header.nodata_value or USUAL_MARK)
  if stray then source:fail("the grid has text where a number belongs, at %s", source:cite(stray)) end
  if found ~= cols * rows then
    source:fail("the grid's header gives %.15g rows of %.15g cells, but %d values follow", rows, cols, found)
  end
  local northwards = centres(source, header, "y", rows)
  local mesh = native.mesh(centres(source, header, "x", cols), northwards:take(native.linspace(rows, 1, rows)))
  for _, mark in ipairs(source.options.missing_numbers) do
    native.blank_out(values, mark)
  end
  return tables.new({ "x", "y", "value" }, { mesh:col(1), mesh:col(2), values })
end

---@param path string
---@param given? table
---@return DataTable
function asc.read(path, given)
  local options = reader.options(given)
  local text <close> = reader.load(path, options)
  local source = Source.new(path, text, options)
  local header, start = read_header(source)
  if not (header.ncols and header.nrows) then return reader.read_text(source) end
  check.options("data.read of an ESRI grid", given, { "skip", "missing", "encoding" })
  return read_grid(source, header, start)
end

---The least gap between a coordinate's values, and how many such gaps they span. Nil and 0 if it has one value.
---@param v Array
---@return number? gap, number steps
local function spacing(v)
  local distinct = v:unique()
  local low, high, gaps = distinct[1], distinct[#distinct], native.diff(distinct)
  local rounding = 1e-8 * (high - low) + 1e-14 * math.max(-low, high) -- values this close are one
  gaps = gaps:take(native.marked(gaps:above(rounding)))
  if #gaps == 0 then return nil, 0 end
  return gaps:min(), native.round(gaps / gaps:min()):sum()
end

---The mesh on which sites lie.
---@param path string
---@param x Array
---@param y Array
---@return number size of a cell
---@return Array across, Array up each site's place, from 0
local function mesh_of(path, x, y)
  local function refuse(format, ...)
    local advice = "evaluate a fitted function on data.mesh(xs, ys), or write a .csv file"
    local cause = format:format(...)
    check.fail("cannot write %s: the first two columns are not on a square mesh: %s; %s", path, cause, advice)
  end
  local x_gap, x_steps = spacing(x)
  local y_gap, y_steps = spacing(y)
  if x_gap and y_gap and math.abs(x_gap / y_gap - 1) > 2 * OFF_MESH then
    refuse("their least steps are %g and %g", x_gap, y_gap)
  end
  if x_steps + y_steps == 0 then refuse "one site gives no size for the cells" end
  if (x_steps + 1) * (y_steps + 1) > MOST_CELLS then
    refuse("that would take %.0f by %.0f cells, and the limit is %d", x_steps + 1, y_steps + 1, MOST_CELLS)
  end
  x, y = x - x:min(), y - y:min()
  local size = x_steps >= y_steps and x:max() / x_steps or y:max() / y_steps
  local across, up = native.round(x / size), native.round(y / size)
  local misses = native.columns({ native.abs(x / size - across), native.abs(y / size - up) }):max(2)
  if misses:max() > OFF_MESH then refuse("row %d is off the mesh of step %g", misses:argmax(), size) end
  return size, across, up
end

---@param path string
---@param value ArrayLike
function asc.write(path, value)
  local A = native.array(value)
  if A.cols ~= 3 or A.rows == 0 then
    check.fail("cannot write %s: a grid takes rows of x, y and a value, not %d of %d columns", path, A.rows, A.cols)
  end
  local x, y, z = A:col(1), A:col(2), A:col(3)
  local faulty = native.marked((0 * x + 0 * y):missing() + native.abs(z):above(1e300))
  if #faulty > 0 then check.fail("cannot write %s: row %d lacks a coordinate, or has an infinity", path, faulty[1]) end
  local size, across, up = mesh_of(path, x, y)
  local cols, rows, mark = across:max() + 1, up:max() + 1, USUAL_MARK
  if native.abs(z - mark):below(1):sum() > 0 then mark = math.floor(2 * z[z:argmin()]) end
  local grid, repeated = native.fill_grid(z, across * rows + (rows - 1 - up), rows, cols, mark)
  if not grid then check.fail("cannot write %s: row %d has the x and y of an earlier row", path, repeated) end
  local keys = { "xllcorner", "yllcorner", "cellsize", "NODATA_value" }
  local numbers = native.vector { x:min() - size / 2, y:min() - size / 2, size, mark }
  save(path, function(file)
    local done, why = file:write(("ncols %d\nnrows %d\n"):format(cols, rows))
    if done then done, why = native.write_rows(file, { keys, numbers }, #keys, " ") end
    if not done then return nil, why end
    return native.write_rows(file, { grid }, rows, " ")
  end)
end

return asc
