-- Turns marks into clauses of gnuplot's plot command. However many the data, a clause holds only what can be seen.
local arrays = require "linalg.arrays"
local colors = require "plot.colors"
local native = require "plot.native"

---Something drawn, in the units of the data. It has the arrays that its kind needs.
---@class Mark
---@field kind "points"|"line"|"band"|"bars"|"spans"|"rule"|"image"|"texts"
---@field x Array of an image, its two edges; of a rule, either x or y
---@field y Array
---@field x2 Array the other side of a bar, or end of a span
---@field y2 Array and of a band
---@field z Array an image, whose rows run along x
---@field texts? string[]
---@field label? string
---@field color? integer 0xRRGGBB; without one, a mark takes its layer's
---@field turn? integer how many marks of its kind its panel has, up to this one
---@field lost? integer values that bars leave uncounted on a logarithmic x axis
---@field width? number of a line
---@field size? number of points
---@field grey? boolean for an image
---@field contours? boolean
---@field levels? Array values that set an image's scale, in place of its own
---@field shade? Array values that color points, on the same scale
---@field name? string of that scale
---@field dates? boolean whether it shows dates

---Where a mark is drawn.
---@class Canvas
---@field script Script
---@field width number
---@field height number
---@field text boolean whether it is made of characters
---@field x Axis
---@field y Axis
---@field dot number the unit of a point's size
---@field z? Axis
---@field z_ticks? Tick[]

---@alias PlotClause { source: string, style: string }

local marks = {}

local MOST_POINTS, MOST_VERTICES, MOST_PIXELS = 4000, 20000, 1024
local SYMBOLS = { points = "o+x%&$", line = "*#=~@^", band = ".", bars = "#=%", spans = "|", rule = ":" }
local OPACITY = { band = 0.22, bars = 0.45 }
local SHADES = ".:-=+*#%@"

---The character that stands for a mark on a terminal.
---@param mark Mark
---@return string
function marks.symbol(mark)
  local at = (mark.turn - 1) % #SYMBOLS[mark.kind] + 1
  return SYMBOLS[mark.kind]:sub(at, at)
end

---@param color integer
---@param opacity? number
---@return string
local function ink(color, opacity)
  local clear = 255 - math.floor(255 * (opacity or 1))
  return ("lc rgb '#%02x%06x'"):format(clear, color)
end

---The centres of some cells of a matrix, as fractions.
---@param cells Array indices
---@param Z Array
---@return Array x, Array y
local function centres(cells, Z)
  local column = arrays.floor((cells - 1) / Z.rows)
  return (cells - 0.5 - column * Z.rows) / Z.rows, (column + 0.5) / Z.cols
end

---In characters, everything is a symbol in each cell that it touches.
---@param canvas Canvas
---@param counts Array
---@param symbol string
---@return PlotClause?
local function symbols(canvas, counts, symbol)
  local x, y = centres(arrays.where(counts, 0), counts)
  if #x == 0 then return nil end
  return { source = canvas.script:columns { x, y }, style = ("points pt '%s'"):format(symbol) }
end

---@param canvas Canvas
---@param x Array
---@param y Array
---@param joined boolean
---@return Array
local function in_characters(canvas, x, y, joined)
  local across, up = math.floor(4 * canvas.width), math.floor(4 * canvas.height)
  local counts = native.counts(x, y, across, up)
  return joined and counts + native.counts(x, y, across, up, true) or counts
end

---Too many to draw one by one: a picture that is darker where more fall, and in which a single one still shows.
---@param canvas Canvas
---@param x Array
---@param y Array
---@param color integer
---@param joined boolean
---@return PlotClause
local function cloud(canvas, x, y, color, joined)
  local cell = math.max(joined and 1 or 1.6, math.sqrt(canvas.width * canvas.height / 3e5))
  local counts = native.counts(x, y, math.ceil(canvas.width / cell), math.ceil(canvas.height / cell), joined)
  local shade = arrays.floor(8 * arrays.log(counts + 1 - arrays.sign(counts)) / math.log(math.max(counts:max(), 8))) / 8
  local dx, dy = 0.5 / counts.rows, 0.5 / counts.cols
  local source = canvas.script:grid(arrays.sign(counts):times(75 + 120 * shade), { dx, 1 - dx }, { dy, 1 - dy })
  local using = (" using (%d):(%d):(%d):1"):format(color >> 16, color >> 8 & 255, color & 255)
  return { source = source .. using, style = "rgbalpha" }
end

---@type table<string, fun(canvas: Canvas, mark: Mark, x: Array, y: Array): ...: PlotClause?>
local draw = {}

---@param count integer
---@return number
local function point_size(count) return count <= 150 and 0.65 or count <= 700 and 0.5 or 0.32 end

---The mean of the points' levels in each cell, which is missing where there are none.
---@param x Array
---@param y Array
---@param levels Array
---@param across integer
---@param up integer
---@return Array
local function mean_levels(x, y, levels, across, up)
  local inside = arrays.where(arrays.columns({ arrays.abs(x - 0.5), arrays.abs(y - 0.5) }):max(2), -1, 0.5)
  local column = arrays.clip(arrays.floor(x:take(inside) * across), 0, across - 1)
  local cells = 1 + column + across * arrays.clip(arrays.floor(y:take(inside) * up), 0, up - 1)
  local sums = arrays.accumulate(levels:take(inside), cells, across * up)
  return (sums / arrays.accumulate(arrays.ones(#cells), cells, across * up)):reshape(across, up)
end

---Points in the colors of the panel's scale. A rim sets them off from a map beneath them.
---@param canvas Canvas
---@param x Array
---@param y Array
---@param levels Array in fractions of the scale
---@return PlotClause ...
local function shaded_points(canvas, x, y, levels)
  if canvas.text then
    local steps, clauses = arrays.floor(0.999 * #SHADES * levels) + 1, {}
    for k = 1, #SHADES do
      local rows = arrays.where(steps, k - 1, k)
      local counts = in_characters(canvas, x:take(rows), y:take(rows), false)
      clauses[#clauses + 1] = symbols(canvas, counts, SHADES:sub(k, k))
    end
    return table.unpack(clauses)
  end
  if #x > MOST_POINTS then
    local cell = math.max(3, math.sqrt(canvas.width * canvas.height / 3e5))
    local across, up = math.ceil(canvas.width / cell) + 1, math.ceil(canvas.height / cell) + 1
    local dx, dy = 0.5 / across, 0.5 / up
    local means = mean_levels(x, y, levels, across, up)
    return { source = canvas.script:grid(means, { dx, 1 - dx }, { dy, 1 - dy }), style = "image" }
  end
  local size = (point_size(#x) + 0.15) * canvas.dot
  local rim = ("points pt 7 ps %g lw 0.01 %s"):format(size + 0.15 * canvas.dot, ink(0x333333))
  local fill = ("points pt 7 ps %g lw 0.01 lc palette"):format(size)
  return { source = canvas.script:columns { x, y }, style = rim },
    { source = canvas.script:columns { x, y, levels }, style = fill }
end

---@param canvas Canvas
---@param mark Mark
---@param x Array
---@param y Array
---@return PlotClause?
local function plain_points(canvas, mark, x, y)
  if canvas.text then return symbols(canvas, in_characters(canvas, x, y, false), marks.symbol(mark)) end
  if #x > MOST_POINTS then return cloud(canvas, x, y, mark.color, false) end
  local size = mark.size or point_size(#x)
  local style = ("points pt 7 ps %g lw 0.01 %s"):format(size * canvas.dot, ink(mark.color, #x <= 150 and 0.9 or 0.6))
  return { source = canvas.script:columns { x, y }, style = style }
end

function draw.points(canvas, mark, x, y)
  if not mark.shade then return plain_points(canvas, mark, x, y) end
  local levels = canvas.z:place(mark.shade) --[[@as Array]]
  local is_missing = (0 * levels):missing()
  local missing, known = arrays.marked(is_missing), arrays.marked(1 - is_missing)
  local clauses = {}
  if #missing > 0 then
    local grey = { kind = "points", turn = 1, color = colors.MISSING }
    clauses[1] = plain_points(canvas, grey, x:take(missing), y:take(missing))
  end
  if #known > 0 then
    for _, clause in ipairs { shaded_points(canvas, x:take(known), y:take(known), levels:take(known)) } do
      clauses[#clauses + 1] = clause
    end
  end
  return table.unpack(clauses)
end

function draw.line(canvas, mark, x, y)
  if canvas.text then return symbols(canvas, in_characters(canvas, x, y, true), marks.symbol(mark)) end
  local kept = native.outline(x, y, math.ceil(2 * canvas.width))
  local busy = arrays.abs(arrays.diff(require("plot.axis").usable(y:take(kept)))):sum() > 8
  local style = ("lines lw %g %s"):format(mark.width or busy and 0.9 or 2, ink(mark.color))
  if #kept <= MOST_VERTICES then
    return { source = canvas.script:columns { x:take(kept), y:take(kept) }, style = style }
  end
  return cloud(canvas, x, y, mark.color, true)
end

function draw.band(canvas, mark, x, y)
  local y2 = canvas.y:place(mark.y2)
  if canvas.text then
    return symbols(canvas, in_characters(canvas, x, y, true) + in_characters(canvas, x, y2, true), marks.symbol(mark))
  end
  local strips = math.ceil(canvas.width)
  local kept = arrays.stack { native.outline(x, y, strips), native.outline(x, y2, strips) }
  kept = arrays.where(arrays.accumulate(kept, kept, #x), 0)
  local style = ("filledcurves fs transparent solid %g noborder %s"):format(OPACITY.band, ink(mark.color))
  return { source = canvas.script:columns { x:take(kept), y:take(kept), y2:take(kept) }, style = style }
end

---Separate segments, as one line with breaks.
---@param from Array
---@param to Array
---@return Array
local function broken(from, to) return arrays.flat(arrays.beside({ from, to, from * (0 / 0) }):t()) end

function draw.spans(canvas, mark, x, y)
  local y2 = mark.y2 or mark.y
  if canvas.y.log then y2 = arrays.clip(y2, canvas.y.low) end -- an error bar may reach below zero
  x, y = broken(x, canvas.x:place(mark.x2 or mark.x)), broken(y, canvas.y:place(y2))
  if canvas.text then return symbols(canvas, in_characters(canvas, x, y, true), mark.x2 and "-" or "|") end
  return draw.line(canvas, setmetatable({ width = mark.width or 1 }, { __index = mark }), x, y)
end

function draw.bars(canvas, mark, x, y)
  local x2, base = canvas.x:place(mark.x2), 0 * x + (canvas.y.log and 0 or canvas.y:place(0))
  if canvas.text then
    local middle = (x + x2) / 2
    return symbols(canvas, in_characters(canvas, broken(middle, middle), broken(base, y), true), marks.symbol(mark))
  end
  local style = ("boxxyerror fs transparent solid %g border lw 0.6 %s"):format(OPACITY.bars, ink(mark.color))
  local source = canvas.script:columns { (x + x2) / 2, (y + base) / 2, (x2 - x) / 2, (y - base) / 2 }
  return { source = source, style = style }
end

function draw.rule(canvas, mark, x, y)
  local across = arrays.array { 0, 1 }
  x, y = x and x[1] + 0 * across or across, y and y[1] + 0 * across or across
  if canvas.text then return symbols(canvas, in_characters(canvas, x, y, true), mark.x and ":" or "-") end
  return { source = canvas.script:columns { x, y }, style = "lines lw 1 dt 2 " .. ink(mark.color) }
end

function draw.texts(canvas, mark, x, y)
  for i, text in ipairs(mark.texts) do
    local side = x[i] > 0.8 and "right offset -0.8,-0.5" or "left offset 0.8,0.4"
    if x[i] >= 0 and x[i] <= 1 and y[i] >= 0 and y[i] <= 1 then
      canvas.script:add("set label %s at %f,%f %s front", canvas.script.quote(text), x[i], y[i], side)
    end
  end
end

---A matrix with that many rows: each is the mean of those that it covers, or repeats the nearest.
---@param Z Array
---@param rows integer
---@return Array
local function resampled(Z, rows)
  if rows >= Z.rows then return Z:take(1 + arrays.floor((arrays.range(1, rows) - 0.5) * Z.rows / rows)) end
  local group = 1 + arrays.floor((arrays.range(1, Z.rows) - 0.5) * rows / Z.rows)
  local known, values = arrays.zeros(Z.rows * Z.cols), arrays.flat(Z)
  local cells = arrays.where(values, -1e300, 1e300)
  known, values =
    arrays.accumulate(arrays.ones(#cells), cells, #known), arrays.accumulate(values:take(cells), cells, #known)
  return arrays.accumulate(arrays.reshape(values, Z.rows, Z.cols), group, rows)
    / arrays.accumulate(arrays.reshape(known, Z.rows, Z.cols), group, rows)
end

---@param canvas Canvas
---@param Z Array in fractions of its scale
---@param x Array
---@param y Array
---@return PlotClause ...
local function shades(canvas, Z, x, y)
  Z = resampled(resampled(Z, math.ceil(2 * canvas.width)):t(), math.ceil(2 * canvas.height)):t()
  local clauses, levels = {}, arrays.floor(0.999 * #SHADES * Z)
  for k = 1, #SHADES do
    local across, up =
      centres(arrays.where(levels, k > 1 and k - 2 or -math.huge, k < #SHADES and k - 1 or math.huge), Z)
    local counts = in_characters(canvas, x[1] + (x[2] - x[1]) * across, y[1] + (y[2] - y[1]) * up, false)
    clauses[#clauses + 1] = symbols(canvas, counts, SHADES:sub(k, k))
  end
  return table.unpack(clauses)
end

---Lines at the ticks of the scale, and halfway between.
---@param canvas Canvas
---@param source string
---@return PlotClause?
local function contours(canvas, source)
  local first, second = table.unpack(canvas.z_ticks)
  if not second then return nil end
  local step = (second.at - first.at) / 2
  local name = "$contours" .. canvas.script.bytes
  canvas.script:add("set contour; unset surface; set cntrparam levels incremental %f,%f,1", first.at % step, step)
  canvas.script:add("set table %s; splot %s with lines; unset table; unset contour", name, source)
  return { source = name .. " using 1:2", style = "lines lw 0.7 " .. ink(0, 0.45) }
end

function draw.image(canvas, mark, x, y)
  local Z = canvas.z:place(mark.z)
  if canvas.text then return shades(canvas, Z, x, y) end
  local ends = {}
  for k, edges in ipairs { x, y } do
    local rows = math.min(math.max(Z.rows, 2), MOST_PIXELS)
    Z = resampled(Z, rows)
    Z = (edges[1] > edges[2] and Z:take(rows + 1 - arrays.range(1, rows)) or Z):t()
    local half = (edges:max() - edges:min()) / (2 * rows)
    ends[k] = { edges:min() + half, edges:max() - half }
  end
  local image = { source = canvas.script:grid(Z, ends[1], ends[2]), style = "image" }
  return image, mark.contours and contours(canvas, canvas.script:grid(Z, ends[1], ends[2], true)) or nil
end

---@param canvas Canvas
---@param mark Mark
---@return PlotClause[]
function marks.clauses(canvas, mark)
  if #(mark.x or mark.y) == 0 then return {} end
  return { draw[mark.kind](canvas, mark, mark.x and canvas.x:place(mark.x), mark.y and canvas.y:place(mark.y)) }
end

marks.SHADES, marks.OPACITY = SHADES, OPACITY

return marks
