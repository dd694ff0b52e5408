-- Pictures of fitted functions: a curve with its band, a contour map, or a slice along each coordinate.
local Axis = require "plot.axis"
local Fitted = require "model.fitted"
local arrays = require "linalg.arrays"
local check = require "base.check"
local fitted_at = require "model.support"
local groups = require "plot.groups"
local layers = require "plot.layers"
local outputs = require "plot.outputs"

local functions = {}

local SAMPLES, MAP_SIDE, MOST_SLICES = 800, 140, 12

functions.clauses = fitted_at.clauses

---Where a function was fitted along one coordinate, or else what its basis covers. Nil if nothing tells.
---@param g Fitted
---@param k integer
---@param sites Array[]
---@return Array?
local function support(g, k, sites)
  local basis = g.basis --[[@as table]]
  local columns = {}
  if basis.extents then return basis.extents:col(k) end
  if basis.axes then return arrays.array { basis.axes[k].from, basis.axes[k].to } end
  for i, X in ipairs(sites) do
    columns[i] = Axis.usable(X:col(k))
  end
  if #columns > 0 then return arrays.stack(columns) end
  if basis.period then return arrays.array { 0, basis.period } end
  if basis.factors then return basis:covers():col(k) end
  return basis.knots or basis.centers and basis.centers:col(k)
end

---The ends of a picture along one coordinate, and its axis.
---@param g Fitted
---@param k integer
---@param asked AxisWish
---@return number low, number high, AxisWish
local function extent(g, k, asked)
  local sites = fitted_at.sites(g)
  local own = support(g, k, sites)
  local values = asked.range and arrays.array(asked.range) or own
  if not values then
    check.fail(
      "plot: this function was read from a file, and has no range of its own; give %srange",
      k == 1 and "x" or "y"
    )
  end
  local axis = Axis.new({ tight = true, log = asked.log }, { values })
  if g.basis.kind == "grid" and own then
    axis.low, axis.high = math.min(math.max(axis.low, own[1]), own[2]), math.max(math.min(axis.high, own[2]), own[1])
  end
  local name = g.basis.dimension <= 2 and ("xy"):sub(k, k) or "x" .. k
  return axis.low, axis.high, layers.wish(sites[1], k, g.column_names and g.column_names[k] or name)
end

---@class CurveStyle
---@field label? string
---@field color? integer
---@field derivative? integer
---@field stderr? boolean to draw the standard error in place of the values
---@field band? number|false its level
---@field band_label? string
---@field range? number[] in place of the function's own
---@field name? string of the function's values
---@field mean? fun(eta: Array): Array takes values and bands from the scale of a link to the response's
---@field seen? { sites: Array, y: Array } data to draw with the curves of their groups

---@param g Fitted|table
---@param X Array
---@param style CurveStyle
---@return Array
local function values_at(g, X, style)
  if style.stderr then return g:stderr(X) end
  if (style.derivative or 0) > 0 then return g:derivative(X, style.derivative) end
  return style.mean and style.mean(g(X)) or g(X)
end

---@param g Fitted|table
---@param X Array
---@param style CurveStyle
---@return Array, Array
local function band_at(g, X, style)
  local low, high = g:band(X, style.band or 0.95)
  if not style.mean then return low, high end
  return style.mean(low), style.mean(high)
end

---@param g Fitted|table
---@param x Array
---@param X Array the sites that x stands for
---@param style CurveStyle
---@return Mark[]
local function curve_marks(g, x, X, style)
  local k, list = style.derivative or 0, {}
  if style.band ~= false and k == 0 and g.posterior() then
    local some = arrays.spread(#x, math.min(#x, 3 * SAMPLES))
    local low, high = band_at(g, X:take(some), style)
    list[1] = { kind = "band", x = x:take(some), y = low, y2 = high, label = style.band_label, color = style.color }
  end
  local y = values_at(g, X, style)
  list[#list + 1] = { kind = "line", x = x, y = y, label = style.label, color = style.color }
  return list
end

---Even steps, and every knot so that no corner or narrow peak is missed.
---@param g Fitted
---@param view View
---@param style CurveStyle
---@return Panel
local function curve(g, view, style)
  local low, high, wish = extent(g, 1, { range = view.x.range or style.range, log = view.x.log })
  local breaks = arrays.flat(g.basis:breaks(1))
  local even = (view.x.log and arrays.geomspace or arrays.linspace)(low, high, SAMPLES)
  local x = arrays.stack { even, breaks:take(arrays.where(breaks, low, high)) }
  x = x:take(arrays.order(x))
  return { marks = curve_marks(g, x, x, style), x = wish, y = { name = style.name } }
end

---@param g Fitted
---@param view View
---@param style CurveStyle
---@return Panel
local function map(g, view, style)
  if view.x.log or view.y.log then check.fail "plot: a contour map cannot have a logarithmic axis" end
  local mark, panel, nodes = { kind = "image", contours = true, name = style.label or style.name }, {}, {}
  for k, side in ipairs { "x", "y" } do
    local low, high, wish = extent(g, k, view[side])
    local margin = (g.basis.kind == "grid" or view[side].range) and 0 or (high - low) * 0.03
    low = math.max(low - margin, -g.basis:farthest(k))
    high = math.min(high + margin, g.basis:farthest(k))
    local half = (high - low) / (2 * MAP_SIDE)
    mark[side], panel[side], wish.tight = arrays.array { low, high }, wish, true
    nodes[k] = arrays.linspace(low + half, high - half, MAP_SIDE)
  end
  mark.z = arrays.reshape(values_at(g, arrays.mesh(nodes[1], nodes[2]), style), MAP_SIDE, MAP_SIDE)
  local ratio = (mark.y[2] - mark.y[1]) / (mark.x[2] - mark.x[1])
  panel.marks, panel.equal = { mark }, ratio > 1 / 3 and ratio < 3
  return panel
end

---Along one coordinate, with the others at their medians.
---@param g Fitted
---@param k integer
---@param style CurveStyle
---@return Panel
local function slice(g, k, style)
  local low, high, wish = extent(g, k, {})
  local x, columns, sites = arrays.linspace(low, high, SAMPLES // 4), {}, fitted_at.sites(g)
  for j = 1, g.basis.dimension do
    columns[j] = j == k and x or assert(support(g, j, sites)):median() + 0 * x
  end
  local marks = curve_marks(g, x, arrays.beside(columns), style)
  return { marks = marks, x = wish, y = { name = style.name }, title = "the others at their medians" }
end

---@param g Fitted|table
---@param view View
---@param style CurveStyle
---@return Panel[]
local function by_groups(g, view, style)
  local own, sites = { sweeps = {}, names = {}, style = style }, fitted_at.sites(g)
  for k = 1, g.basis.dimension do
    own.names[k] = g.column_names and g.column_names[k] or "label"
    if not g.basis.labels[k] then
      local asked = g.basis.dimension == 2 and view.x or {}
      local low, high, wish = extent(g, k, asked)
      local x = (asked.log and arrays.geomspace or arrays.linspace)(low, high, SAMPLES // 4)
      own.sweeps[k] = { x = x, wish = wish, median = (support(g, k, sites) or x):median() }
    end
  end
  function own.values(X) return values_at(g, X, style) end
  if style.band ~= false and g.posterior() then
    function own.band(X) return band_at(g, X, style) end
  end
  return groups.panels(g, own)
end

---@param g Fitted
---@param view View
---@param style CurveStyle
---@return Panel[]
function functions.panels(g, view, style)
  local d, panels = g.basis.dimension, {}
  if g.basis.labels and d <= MOST_SLICES then return by_groups(g, view, style) end
  if d <= 2 then return { (d == 1 and curve or map)(g, view, style) } end
  if d > MOST_SLICES then
    check.fail("plot: a function of %d coordinates is too many to draw; the limit is %d", d, MOST_SLICES)
  end
  for k = 1, d do
    panels[k] = slice(g, k, style)
  end
  return panels
end

functions.sites_of = fitted_at.sites
functions.MOST_SLICES = MOST_SLICES

---@param g Fitted
---@param options? table
---@return Layer
function functions.curve(g, options)
  local who = "plot.curve"
  outputs.refuse(who, g)
  if not Fitted.is(g) then
    check.fail("%s: a fitted function expected, such as s[f], not %s", who, check.describe(g))
  end
  local given, label, color = layers.options(who, options, "derivative", "band", "stderr")
  local style = { label = label, color = color, band = given.band == true and 0.95 or given.band or false }
  style.derivative = check.integer(who, "the derivative", given.derivative or 0, 0, 100)
  if style.derivative > 0 and g.basis.dimension > 1 then
    check.fail("%s: a derivative needs a function of 1 coordinate, and this has %d", who, g.basis.dimension)
  end
  if check.boolean(who, "stderr", given.stderr, false) then
    if style.band or style.derivative > 0 then check.fail("%s: stderr goes with neither band nor derivative", who) end
    style.stderr = true
    style.name = "standard error"
  end
  if style.band and (style.derivative > 0 or g.basis.dimension == 2 and not g.basis.labels) then
    check.fail("%s: a band goes with a curve, and not with its derivative or a map; try stderr = true", who)
  end
  if style.band and not g.posterior() then
    check.fail("%s: there is no band: %s", who, select(2, g.posterior()) or "the function was saved without errors")
  end
  return layers.new(function(view) return functions.panels(g, view, style) end)
end

return functions
