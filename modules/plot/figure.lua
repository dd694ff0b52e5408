-- `plot` and `plot.panels`: from what the user lists to the panels of a figure.
local Fitted = require "model.fitted"
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local layers = require "plot.layers"
local note = require "base.note"
local output = require "plot.output"
local outputs = require "plot.outputs"
local paths = require "plot.paths"

local figure = {}

local OF_PANEL = { "title", "xlabel", "ylabel", "xlog", "ylog", "xrange", "yrange", "xdates", "ydates" }
local OF_FIGURE = { "file", "width", "height", "columns" }
local MOST_PANELS = 64

---@param who string
---@param value any
---@param place integer
---@return Layer
local function layer_of(who, value, place)
  if layers.is(value) then return value end
  if Fitted.is(value) then return require("plot.functions").curve(value) end
  if getmetatable(value) == Solution then return require("plot.solutions").layer(value) end
  if outputs.is(value) then
    return outputs.layer(who, value, function(one) return layer_of(who, one, place) end)
  end
  if paths.is(value) then
    return layers.new(function(view) return { paths.tradeoff(value, view) } end)
  end
  local meta = getmetatable(value)
  local hint = (arrays.is_array(value) or type(value) == "table" and (not meta or meta.__array))
      and "numbers go into a layer, as in plot.points(x, y), plot.line(y) or plot.image(A)"
    or require("model.unknowns").is_function(value) and "plot its fit, s[f]"
    or "a layer, a fitted function, a solution or a path expected"
  check.fail("%s: entry %d is %s; %s", who, place, check.describe(value), hint)
  return value
end

---The last place in a list, which may have holes.
---@param who string
---@param spec table
---@return integer
local function length(who, spec)
  local last = 0
  for key in pairs(spec) do
    last = math.type(key) == "integer" and math.max(last, key) or last
  end
  if last == 0 then check.fail("%s: there is nothing to draw; list something, as in plot{ s }", who) end
  return last
end

---@param who string
---@param spec table
---@param side "x"|"y"
---@return AxisWish
local function asked_of(who, spec, side)
  ---@type table<string, any>
  local wish = { name = layers.text(who, side .. "label", spec[side .. "label"]) }
  for _, flag in ipairs { "log", "dates" } do
    if spec[side .. flag] ~= nil then wish[flag] = check.boolean(who, side .. flag, spec[side .. flag], false) end
  end
  local range, what = spec[side .. "range"], side .. "range"
  if range == nil then return wish end
  if type(range) ~= "table" and not arrays.is_array(range) or #range ~= 2 then
    check.fail("%s: %s must be two numbers, as in { 0, 1 }, not %s", who, what, check.describe(range))
  end
  wish.range =
    { check.finite(who, "each end of " .. what, range[1]), check.finite(who, "each end of " .. what, range[2]) }
  if range[1] >= range[2] then check.fail("%s: %s must rise, and is %g to %g", who, what, range[1], range[2]) end
  if wish.log and range[1] <= 0 then
    check.fail("%s: a logarithmic %s must be positive, and starts at %g", who, what, range[1])
  end
  return wish
end

---@param into table
---@param from table
---@return table # `into` with the fields of `from` that it lacked
local function filled(into, from)
  for key, value in pairs(from) do
    if into[key] == nil then into[key] = value end
  end
  return into
end

---Tells of values that a logarithmic axis cannot show, if the user asked for it.
---@param who string
---@param panel Panel
---@param view View
local function check_logs(who, panel, view)
  for _, side in ipairs { "x", "y" } do
    local lost = 0
    for _, mark in ipairs(panel[side].log and panel.marks or {}) do
      if mark.z then check.fail("%s: an image cannot have a logarithmic axis", who) end
      local data = (mark.kind == "points" or mark.kind == "line") and mark[side]
      lost = lost + (data and #arrays.where(data, -math.huge, 0) or side == "x" and mark.lost or 0)
    end
    if lost > 0 and view[side].log then
      local counted = lost == 1 and "1 value is not positive, and is" or lost .. " values are not positive, and are"
      note(("%s: %s left off the logarithmic %s axis"):format(who, counted, side))
    end
  end
end

---Lays the layers' panels over each other. Each layer that leaves its color open takes the next, but a plain band
---shares that of the layer after it. Images lie beneath the rest.
---@param parts Panel[]
---@param view View
---@return Panel
local function overlaid(parts, view)
  local panel = { marks = {}, x = filled({}, view.x), y = filled({}, view.y) }
  local turn, images, labels, turns = 1, 0, {}, {}
  for _, part in ipairs(parts) do
    local color, used = layers.COLORS[(turn - 1) % #layers.COLORS + 1], false
    for _, mark in ipairs(part.marks) do
      local own = filled(filled({}, mark), { color = color }) --[[@as Mark]]
      own.turn = (turns[own.kind] or 0) + 1
      turns[own.kind] = own.turn
      used = used or not (mark.color or mark.z or mark.kind == "band")
      local label = mark.label ~= "" and mark.label and mark.label:gsub("[\r\n]+", " ")
      local key = label and ("%s %s %d"):format(own.kind, label, own.color)
      own.label = key and not labels[key] and label or nil
      labels[key or ""], images = true, images + (mark.z and 1 or 0)
      table.insert(panel.marks, mark.z and images or #panel.marks + 1, own)
    end
    turn = turn + (used and 1 or 0)
    filled(panel.x, part.x)
    filled(panel.y, part.y)
    panel.title, panel.equal = panel.title or part.title, panel.equal or part.equal
  end
  return panel
end

---One panel, or the several of a layer that is alone.
---@param who string
---@param spec table
---@return Panel[], string? title
local function panels_of(who, spec)
  local view, parts, panels = { x = asked_of(who, spec, "x"), y = asked_of(who, spec, "y"), layers = {} }, {}, {}
  local count = length(who, spec)
  for i = 1, count do
    view.layers[i] = layer_of(who, spec[i], i)
  end
  for i, layer in ipairs(view.layers) do
    local own = layer.draw(view)
    if #own > 1 and count > 1 then
      check.fail("%s: entry %d has %d panels, so nothing can be laid over it; use plot.panels", who, i, #own)
    end
    for k, part in ipairs(own) do
      parts[k] = parts[k] or {}
      table.insert(parts[k], part)
    end
  end
  for k, list in ipairs(parts) do
    panels[k] = overlaid(list, view)
    check_logs(who, panels[k], view)
  end
  return panels, layers.text(who, "the title", spec.title)
end

---@param who string
---@param spec table
---@param make fun(): Panel[], string?
local function show(who, spec, make)
  local format, whole = output.format_of(who, spec.file), {}
  for _, name in ipairs { "width", "height" } do
    whole[name] = spec[name] ~= nil and check.integer(who, ("the %s, in pixels,"):format(name), spec[name], 150, 5000)
      or nil
  end
  local columns = spec.columns ~= nil and check.integer(who, "columns", spec.columns, 1, MOST_PANELS)
  whole.panels, whole.title = make()
  local count = #whole.panels
  if count > MOST_PANELS then check.fail("%s: %d panels are too many; the limit is %d", who, count, MOST_PANELS) end
  whole.columns = columns or count <= 3 and count or math.ceil(math.sqrt(count))
  if count == 1 and not whole.panels[1].title then
    whole.panels[1].title, whole.title = whole.title, nil
  end
  output.deliver(whole, format, spec.file)
end

---@param who string
---@param spec any
---@param known string[]
local function check_spec(who, spec, known)
  if type(spec) ~= "table" or getmetatable(spec) then
    check.fail("%s takes a table: write %s{ ... }, with braces", who, who)
  end
  check.options(who, spec, table.move(known, 1, #known, #OF_FIGURE + 1, { table.unpack(OF_FIGURE) }), true)
end

---@param spec table
function figure.plot(spec)
  check_spec("plot", spec, OF_PANEL)
  show("plot", spec, function() return panels_of("plot", spec) end)
end

---@param spec table
function figure.panels(spec)
  local who = "plot.panels"
  check_spec(who, spec, { "title" })
  show(who, spec, function()
    local all = {}
    for i = 1, length(who, spec) do
      local entry, part = spec[i], ("%s, panel %d"):format(who, i)
      if type(entry) ~= "table" or getmetatable(entry) then entry = { layer_of(who, entry, i) } end
      local panels, title = panels_of(part, check.options(part, entry, OF_PANEL, true))
      for _, panel in ipairs(panels) do
        panel.title = title and panel.title and title .. ": " .. panel.title or title or panel.title
        all[#all + 1] = panel
      end
    end
    return all, layers.text(who, "the title", spec.title)
  end)
end

return figure
