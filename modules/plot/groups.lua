-- Pictures of a function that takes labels: a point with its error bar for each, or a curve for each group.
local arrays = require "linalg.arrays"
local layers = require "plot.layers"

local groups = {}

-- The most labels that are named on an axis, and the most groups that are drawn when they have no colours of their own.
local MOST_NAMES, MOST_CURVES = 40, 200

---How a picture runs along a coordinate that is numbers.
---@class Sweep
---@field x Array
---@field wish AxisWish
---@field median number

---@class GroupsView
---@field sweeps table<integer, Sweep> by axis
---@field names string[] by axis
---@field values fun(X: Array): Array
---@field band? fun(X: Array): Array, Array
---@field style CurveStyle

---Sites along one axis. The other coordinates are at their medians or their first labels, but for the group's.
---@param g Fitted
---@param view GroupsView
---@param given table<integer, Array|number> by axis
---@param count integer
---@return Array
local function sites_at(g, view, given, count)
  local columns = {}
  for k = 1, g.basis.dimension do
    local labels = g.basis.labels[k]
    columns[k] = (given[k] or labels and labels.keys[1] or view.sweeps[k].median) * arrays.ones(count)
  end
  return arrays.beside(columns)
end

---The groups to draw along an axis: the labels of the first other axis that has any.
---@param g Fitted
---@param k integer
---@param style CurveStyle
---@return { key?: number, color?: integer, label?: string, faint?: boolean }[], integer? axis
local function groups_for(g, k, style)
  for axis = 1, g.basis.dimension do
    local labels, list = axis ~= k and g.basis.labels[axis], {}
    if labels then
      local faint = labels.count > #layers.COLORS
      for i, place in ipairs(arrays.spread(labels.count, math.min(labels.count, MOST_CURVES))) do
        list[i] = { key = labels.keys[place], faint = faint, color = style.color or layers.COLORS[faint and 1 or i] }
        list[i].label = not faint and labels:spelt(place) or nil
      end
      return list, axis
    end
  end
  return { { color = style.color, label = style.label } }
end

---@param g Fitted
---@param view GroupsView
---@param k integer
---@return Panel
local function curves(g, view, k)
  local x, bands, lines = view.sweeps[k].x, {}, {}
  local list, axis = groups_for(g, k, view.style)
  for i, group in ipairs(list) do
    local X = sites_at(g, view, { [k] = x, [axis] = group.key }, #x)
    lines[i] = { kind = "line", x = x, y = view.values(X), color = group.color, label = group.label }
    lines[i].width = group.faint and 0.6 or nil
    if view.band and not group.faint then
      local low, high = view.band(X)
      bands[i] = { kind = "band", x = x, y = low, y2 = high, color = group.color }
    end
  end
  local seen = g.basis.dimension == 2 and view.style.seen
  for _, group in ipairs(seen and list or {}) do
    assert(seen and axis)
    local rows = arrays.zeros_of(arrays.abs(seen.sites:col(axis) - group.key))
    local color = group.faint and layers.PALE or group.color
    bands[#bands + 1] =
      { kind = "points", x = seen.sites:col(k):take(rows), y = seen.y:take(rows), color = color, size = 0.5 }
  end
  return {
    marks = table.move(lines, 1, #lines, #bands + 1, bands),
    x = view.sweeps[k].wish,
    y = { name = view.style.name },
  }
end

---By name if the labels are few, and else in the order of their values.
---@param g Fitted
---@param view GroupsView
---@param k integer
---@return Panel
local function points(g, view, k)
  local labels, marks = g.basis.labels[k], {}
  local keys, at, wish = labels.keys, arrays.range(1, labels.count), { name = view.names[k] }
  local list, axis = groups_for(g, k, view.style)
  if labels.count <= MOST_NAMES then
    wish.categories = {}
    for i = 1, labels.count do
      wish.categories[i] = labels:spelt(i)
    end
  else
    keys = keys:take(arrays.order(view.values(sites_at(g, view, { [k] = keys }, #keys))))
    wish = { name = wish.name .. ", by rank", whole = true }
  end
  for i, group in ipairs(list) do
    local X = sites_at(g, view, { [k] = keys, [axis or 0] = group.key }, #keys)
    local x = at + ((i - 0.5) / #list - 0.5) / 2 -- side by side, over half a label's room
    if view.band and not group.faint then
      local low, high = view.band(X)
      marks[#marks + 1] =
        { kind = "spans", x = x, y = high, y2 = low, color = wish.categories and group.color or layers.PALE }
    end
    marks[#marks + 1] = { kind = "points", x = x, y = view.values(X), color = group.color, label = group.label }
  end
  return { marks = marks, x = wish, y = { name = view.style.name } }
end

---A panel for each coordinate that is numbers; without any, one along the first labels.
---@param g Fitted
---@param view GroupsView
---@return Panel[]
function groups.panels(g, view)
  local panels = {}
  for k = 1, g.basis.dimension do
    if view.sweeps[k] then panels[#panels + 1] = curves(g, view, k) end
  end
  panels[1] = panels[1] or points(g, view, 1)
  for _, panel in ipairs(g.basis.dimension > 2 and panels or {}) do
    panel.title = "the others at their medians or first labels"
  end
  return panels
end

return groups
