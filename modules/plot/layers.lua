-- Layers, and those that draw plain arrays.
local Axis = require "plot.axis"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local colors = require "plot.colors"
local native = require "plot.native"

---What the user asked of the axes, which a layer may read and adds its categories to, and all the panel's layers.
---@alias View { x: AxisWish, y: AxisWish, layers: Layer[] }

---@class Layer
---@field draw fun(view: View): Panel[]
---@field counted? { values: Array, bins?: integer } of a histogram
local Layer = require "base.class" "a layer"

---@return string
function Layer.__tostring() return "a layer of a plot: draw it with plot{ layer }" end

local layers = { GREY = 0x4d4d4d, PALE = 0xb0b0b0, COLORS = colors.IN_TURN }

---@param draw fun(view: View): Panel[]
---@return Layer
function layers.new(draw) return setmetatable({ draw = draw }, Layer) end

---@param value any
---@return boolean
function layers.is(value) return getmetatable(value) == Layer end

---@param who string
---@param what string
---@param value any
---@return string?
function layers.text(who, what, value)
  if value == nil or type(value) == "string" then return value end
  if type(value) ~= "number" then check.fail("%s: %s must be text, not %s", who, what, check.describe(value)) end
  return check.describe(value)
end

---Reads a layer's options.
---@param who string
---@param given any
---@param ... string what it takes besides a label and a color
---@return table options, string? label, integer? color
function layers.options(who, given, ...)
  local options = check.options(who, given, { "label", "color", ... })
  return options, layers.text(who, "the label", options.label), colors.named(who, options.color)
end

---@param array any
---@param column? integer
---@param name? string for want of a caption
---@return AxisWish
function layers.wish(array, column, name)
  local caption = captions.of(array, column)
  return { name = caption.name or name, dates = caption.dates or nil }
end

---The places of texts along an axis, which gains those that are new.
---@param wish AxisWish
---@param texts string[]
---@return Array
function layers.categories(wish, texts)
  local known, place, places = wish.categories or {}, {}, {}
  for k, text in ipairs(known) do
    place[text] = k
  end
  for i, text in ipairs(texts) do
    if not place[text] then
      known[#known + 1], place[text] = text, #known + 1
    end
    places[i] = place[text]
  end
  wish.categories = known
  return arrays.array(places)
end

---@param who string
---@param what string
---@param value any
---@return Array
local function numbers(who, what, value)
  local meta = getmetatable(value)
  if not arrays.is_array(value) and (type(value) ~= "table" or meta and not meta.__array) then
    local hint = type(meta) == "table" and meta.__symbolic and "; take its values from a solution, as in s[e]" or ""
    check.fail("%s: %s must be numbers, not %s%s", who, what, check.describe(value), hint)
  end
  return arrays.array(value):copy()
end

---@param who string
---@param what string
---@param value any
---@param length? integer
---@return Array
local function vector(who, what, value, length)
  local v = numbers(who, what, value)
  if v.cols ~= 1 then check.fail("%s: %s must be a vector, not a %d by %d matrix", who, what, v.rows, v.cols) end
  if length and #v ~= length then check.fail("%s: x has %d values but %s has %d", who, length, what, #v) end
  return arrays.flat(v)
end

---A column of text is categories, unless most of it is numbers: then the rest is a fault in the data.
---@param value any
---@return string[]?
local function texts_of(value)
  if type(value) ~= "table" or type(rawget(value, 1)) ~= "string" then return nil end
  local texts, numeric = arrays.texts(value), 0
  for i = 1, getmetatable(value) and math.min(#texts, 100) or 0 do
    numeric = numeric + (tonumber(texts[i]) and 1 or -1)
  end
  return numeric <= 0 and texts or nil
end

---What sets single points apart.
---@class PointStyle
---@field groups? { rows: Array, color: integer, label?: string }[]
---@field shade? Array values for the color scale
---@field scale? AxisWish of that scale
---@field error? Array

---@param who string
---@param options? table
---@param Y Array
---@return PointStyle
---@return table others the options that any layer has
local function point_style(who, options, Y)
  local given, style = check.options(who, options, { "label", "color", "error" }), {}
  local color, size = given.color, given.error
  local is_column = arrays.is_array(color) or type(color) == "table"
  if (is_column or size ~= nil) and Y.cols > 1 then
    check.fail("%s: y must be one column to have error bars, or a column as its color", who)
  end
  local labels = is_column and texts_of(color)
  if labels then
    if #labels ~= #Y then check.fail("%s: x has %d values but the color has %d", who, #Y, #labels) end
    style.groups = colors.by_label(who, labels)
  elseif is_column then
    style.shade = vector(who, "the color", color, #Y)
    style.scale = layers.wish(color)
  end
  if size ~= nil then
    style.error = vector(who, "the error", type(size) == "number" and size * arrays.ones(#Y) or size, #Y)
    local negative = arrays.where(-style.error, 0)
    if #negative > 0 then check.fail("%s: the error in row %d is negative", who, negative[1]) end
  end
  local others = { label = given.label }
  if not is_column then others.color = color end
  return style, others
end

---The marks for points in a style: for each group its error bars, and the points over them.
---@param points Mark all of them
---@param style PointStyle
---@return Mark[]
local function styled(points, style)
  local list = {}
  local all = { rows = arrays.range(1, #points.y), color = points.color, label = points.label }
  for _, group in ipairs(style.groups or { all }) do
    local x, y = points.x:take(group.rows), points.y:take(group.rows)
    local mark = { kind = "points", x = x, y = y, color = group.color, label = group.label }
    if style.groups and points.label and group.label then mark.label = points.label .. ": " .. group.label end
    if style.shade then
      mark.shade, mark.color, mark.label = style.shade, layers.GREY, nil
      mark.name, mark.dates = points.label or style.scale.name, style.scale.dates
    end
    if style.error then
      local size = style.error:take(group.rows)
      list[#list + 1] = { kind = "spans", x = x, y = y + size, y2 = y - size, color = mark.color }
    end
    list[#list + 1] = mark
  end
  return list
end

---@param kind "points"|"line"
---@return fun(x: any, y: any, options?: table): Layer
local function series(kind)
  local who = "plot." .. kind
  return function(x, y, options)
    if y == nil or type(y) == "table" and not getmetatable(y) and type(next(y)) == "string" then
      if y then check.no_more(who, "one table holds all the options", options) end
      x, y, options = arrays.range(1, #numbers(who, "y", x)), x, y or options
    end
    local across, up, texts = layers.wish(x), layers.wish(y), texts_of(x)
    local X, Y = not texts and vector(who, "x", x), numbers(who, "y", y)
    if #(texts or X) ~= Y.rows then check.fail("%s: x has %d values but y has %d", who, #(texts or X), Y.rows) end
    if Y.cols > 200 then
      check.fail("%s: y has %d columns, and the limit is 200; plot.image shows a matrix", who, Y.cols)
    end
    local style = {}
    if kind == "points" then style, options = point_style(who, options, Y) end
    local _, label, color = layers.options(who, options)
    local names = Y.cols > 1 and require("model.sites").names(y)
    return layers.new(function(view)
      local list = {}
      for j = 1, Y.cols do
        list[j] = { kind = kind, x = X or layers.categories(view.x, assert(texts)), y = Y:col(j), color = color }
        list[j].label = names and names[j] or j == 1 and label or nil
        list[j].color = color or names and layers.COLORS[(j - 1) % #layers.COLORS + 1] or nil
        list[j].width = Y.cols > 1 and not names and 1 or nil
      end
      if next(style) then list = styled(list[1], style) end
      return { { marks = list, x = across, y = names and {} or up } }
    end)
  end
end

layers.points, layers.line = series "points", series "line"

---@param x ArrayLike
---@param low ArrayLike
---@param high ArrayLike
---@param options? table
---@return Layer
function layers.band(x, low, high, options)
  local who = "plot.band"
  local _, label, color = layers.options(who, options)
  local X = vector(who, "x", x)
  local y, y2 = vector(who, "the lower edge", low, #X), vector(who, "the upper edge", high, #X)
  local known = arrays.where(X, -math.huge)
  local order = known:take(arrays.order(X:take(known)))
  local mark =
    { kind = "band", x = X:take(order), y = y:take(order), y2 = y2:take(order), label = label, color = color }
  return layers.new(function() return { { marks = { mark }, x = layers.wish(x), y = {} } } end)
end

---Bins of a round width near Freedman and Diaconis's, or Sturges's if that is narrower.
---@param v Array
---@param bins? integer
---@return number first_edge, number width, integer bins
local function binning(v, bins)
  local low, high = v:min(), v:max()
  if high - low <= math.max(1e-13 * math.max(-low, high), 1e-300) then
    local width = math.max(1, 1e-3 * math.abs(low))
    return low - width / 2, width, 1
  end
  local half = high / 2 - low / 2
  if bins then return low, half / bins * 2, bins end
  local order = arrays.order(v)
  local spread = v[order[math.ceil(0.75 * #v)]] - v[order[math.ceil(0.25 * #v)]]
  local wanted = math.min(half / (math.log(#v, 2) + 1) * 2, spread > 0 and 2 * spread / (#v) ^ (1 / 3) or math.huge)
  local whole = (v - arrays.floor(v)):max() == 0
  local width = require("plot.ticks").round_step(math.max(0.7 * wanted, half / 75, whole and 1 or 0))
  local first = math.floor(low / width) * width - (whole and width == 1 and 0.5 or 0)
  return first, width, math.floor(high / width - first / width) + 1
end

---The values that the x axis can show, on its scale.
---@param values Array
---@param x AxisWish
---@return Array
local function visible(values, x)
  local v = Axis.usable(values, x.log)
  if x.range then v = v:take(arrays.where(arrays.abs(v - arrays.clip(v, x.range[1], x.range[2])), -1, 0)) end
  return x.log and arrays.log(v) or v
end

---The bins of a histogram, which it shares with those of its panel that ask for no other number of them.
---@param view View
---@param asked? integer
---@return number first_edge, number width, integer bins
local function shared_bins(view, asked)
  local pooled, usual = {}, nil
  for _, layer in ipairs(view.layers) do
    usual = usual or layer.counted and layer.counted.bins
  end
  asked = asked or usual
  for _, layer in ipairs(view.layers) do
    local counted = layer.counted
    if counted and (counted.bins or usual) == asked then pooled[#pooled + 1] = visible(counted.values, view.x) end
  end
  if asked and view.x.range then pooled = { visible(arrays.array(view.x.range), view.x) } end
  return binning(arrays.stack(pooled), asked)
end

---@param values ArrayLike
---@param options? table
---@return Layer
function layers.histogram(values, options)
  local who = "plot.histogram"
  local given, label, color = layers.options(who, options, "bins")
  local all, asked = arrays.flat(numbers(who, "the values", values)), given.bins
  asked = asked ~= nil and check.integer(who, "bins", asked, 1, 2000) or nil
  local layer = layers.new(function(view)
    local v = visible(all, view.x)
    if #Axis.usable(all, view.x.log) == 0 then
      check.fail("%s: there is no %s value to count", who, view.x.log and "positive" or "finite")
    end
    local panel = { marks = {}, x = layers.wish(values), y = { name = "count", whole = true } }
    if #v == 0 then return { panel } end
    local first, width, bins = shared_bins(view, asked)
    -- A value that rounding puts just outside the bins belongs to the nearest.
    local place = arrays.clip(5e-10 + (v / width - first / width) / bins, 0, 1 - 5e-10)
    local counts, edges = arrays.flat(native.counts(place, 0 * place, bins, 1)), first + width * arrays.range(0, bins)
    edges = view.x.log and arrays.exp(edges) or edges
    local used = arrays.where(counts, 0)
    local mark = { kind = "bars", x = edges:take(used), x2 = edges:take(used + 1), y = counts:take(used) }
    mark.y2, mark.label, mark.color = arrays.array { view.y.log and 0.7 or 0 }, label, color
    mark.lost = view.x.log and #arrays.where(all, -math.huge, 0) or nil
    panel.marks[1] = mark
    return { panel }
  end)
  layer.counted = { values = all, bins = asked }
  return layer
end

---A matrix as it is printed: row 1 at the top, and square cells.
---@param A Array
---@param fields table more of its mark
---@return Panel
function layers.picture(A, fields)
  fields.kind, fields.z, fields.grey = "image", A:t(), true
  fields.x, fields.y = arrays.array { 0.5, A.cols + 0.5 }, arrays.array { 0.5, A.rows + 0.5 }
  local x, y = { tight = true, whole = true }, { tight = true, whole = true, reversed = true }
  return { marks = { fields }, x = x, y = y, equal = true }
end

---@param A ArrayLike
---@param options? table
---@return Layer
function layers.image(A, options)
  local label = layers.text("plot.image", "the label", check.options("plot.image", options, { "label" }).label)
  local Z = numbers("plot.image", "the image", A)
  if Z.rows * Z.cols == 0 then check.fail "plot.image: the image is empty" end
  return layers.new(function() return { layers.picture(Z, { name = label }) } end)
end

return layers
