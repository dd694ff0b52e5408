-- Pictures of a sweep: the trade-off between its terms, and the coefficients against lambda.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local layers = require "plot.layers"
local solutions = require "plot.solutions"
local ticks = require "plot.ticks"

local paths = {}

local MOST_LINES = 200

---@param value any
---@return boolean
function paths.is(value) return type(value) == "table" and (getmetatable(value) or {}).__name == "a path" end

---The solutions by rising lambda, those lambdas, and the auto() that they are values of.
---@param path Solution[]
---@return Solution[], Array, Auto
local function ordered(path)
  if #path == 0 then check.fail "plot: the path is empty" end
  local list, lambdas, over = table.move(path, 1, #path, 1, {}), {}, nil
  table.sort(list, function(a, b) return a.lambda < b.lambda end)
  for i, s in ipairs(list) do
    lambdas[i] = s.lambda
  end
  for _, auto in ipairs(Solution.inside(list[1]).problem.autos) do
    over = over or list[1][auto] == lambdas[1] and list[#list][auto] == lambdas[#list] and auto or nil
  end
  return list, arrays.array(lambdas), assert(over)
end

---The terms that an auto() multiplies, or the others, without that factor.
---@param s Solution
---@param over Auto
---@param with boolean
---@return number value, string name
local function side(s, over, with)
  local total, names = 0, {}
  for _, item in ipairs(Solution.inside(s).problem.objective.items) do
    if (item.auto == over) == with and item.factor > 0 then
      local factor = item.factor * (item.auto and not with and s[item.auto] or 1)
      total, names[#names + 1] = total + factor * s[require("model.terms").of(item.clause)], item.clause.name
    end
  end
  return total, #names > 2 and names[1] .. " + ..." or table.concat(names, " + ")
end

---@param lambda number
---@return string
function paths.called(lambda) return "λ = " .. ticks.typeset(("%g"):format(("%.3g"):format(lambda))) end

---A few of the points, at even distances along the curve.
---@param x Array
---@param y Array
---@return Array indices
local function waypoints(x, y)
  local lengths, picks = { 0 }, { 1 }
  for i = 2, #x do
    local step = math.sqrt((x[i] - x[i - 1]) ^ 2 + (y[i] - y[i - 1]) ^ 2)
    lengths[i] = lengths[i - 1] + (step < math.huge and step or 0)
    picks[#picks + 1] = lengths[i] - lengths[picks[#picks]] > 0.38 and i or nil
  end
  return arrays.array(picks)
end

---The regularizer against the loss: logarithmic unless one of them reaches zero, as under a lasso.
---@param path Solution[]
---@param view View
---@param chosen? Solution to be marked
---@return Panel
function paths.tradeoff(path, view, chosen)
  local list, lambdas, over = ordered(path)
  local x, y, across, up = arrays.zeros(#list), arrays.zeros(#list), {}, {}
  for i, s in ipairs(list) do
    x[i], across.name = side(s, over, false)
    y[i], up.name = side(s, over, true)
  end
  local places = {}
  for k, each in ipairs { { x, across, view.x }, { y, up, view.y } } do
    local values, wish, asked = table.unpack(each --[[@as any[] ]])
    wish.log = asked.log
      or asked.log == nil and (chosen ~= nil or x:min() > 1e-14 * x:max() and y:min() > 1e-14 * y:max())
    places[k] = require("plot.axis").new(wish, { values }):place(values)
  end
  local marks = { { kind = "line", x = x, y = y } }
  if chosen then
    local at = { x = arrays.array { (side(chosen, over, false)) }, y = arrays.array { (side(chosen, over, true)) } }
    marks[2] =
      { kind = "points", x = at.x, y = at.y, size = 0.9, color = layers.COLORS[2], label = paths.called(chosen[over]) }
  else
    local picks, texts = waypoints(places[1], places[2]), {}
    for i, k in ipairs(picks) do
      texts[i] = paths.called(lambdas[k])
    end
    marks[2] = { kind = "points", x = x:take(picks), y = y:take(picks) }
    marks[3] = { kind = "texts", x = marks[2].x, y = marks[2].y, texts = texts }
  end
  return { marks = marks, x = across, y = up }
end

---@param s Solution
---@param of any a function or an expression; by default the first unknown that is more than a number
---@return Array, string[]?
local function coefficients_of(s, of)
  local expression = require "model.expression"
  for _, unknown in ipairs(of == nil and Solution.inside(s).problem.unknowns or {}) do
    local whole = unknown.is_function and unknown
      or expression.new({ { unknown = unknown, scale = 1 } }, false, unknown.options.size)
    of = of or not unknown.options.scalar and whole or nil
  end
  if require("model.unknowns").is_function(of) then return solutions.coefficients(s[of]) end
  if not expression.is(of) then
    check.fail("plot.coefficients: `of` must be a function or a variable of the problem, not %s", check.describe(of))
  end
  return arrays.flat(arrays.array(of.shape == "number" and { s[of] } or s[of]))
end

---The coefficients that are the first to grow, as lambda falls, get a color and a place in the legend.
---@param path Solution[]
---@param of any
---@param view View
---@return Panel
local function coefficient_path(path, of, view)
  local list, lambdas = ordered(path)
  local columns, names = {}, nil
  for i, s in ipairs(list) do
    columns[i], names = coefficients_of(s, of)
    if #columns[i] ~= #columns[1] then
      check.fail "plot.coefficients: the knots change along this path; fix them with `knots`"
    end
  end
  local C = arrays.beside(columns):t()
  local low, high = arrays.column_ranges(arrays.abs(C))
  local earliness = arrays.column_squares(arrays.scale_columns(C, arrays.reciprocal(high)))
    * (low:max() > 0 and high or 1)
  local rank, marks, pale = arrays.order(-earliness), {}, {}
  for k = 1, math.min(C.cols, MOST_LINES) do
    local j, color = rank[k], layers.COLORS[k]
    local mark =
      { kind = "line", x = lambdas, y = C:col(j), color = color or layers.PALE, width = color and 1.8 or 0.8 }
    mark.label = color and (names and names[j] or ("%d"):format(j))
    table.insert(color and marks or pale, mark)
  end
  if C.cols > MOST_LINES and high[rank[MOST_LINES + 1]] > 0 then
    require "base.note"(("plot: only the %d leading coefficients of %d are drawn"):format(MOST_LINES, C.cols))
  end
  local log = view.x.log ~= false and lambdas:max() > 0
  return {
    marks = table.move(marks, 1, #marks, #pale + 1, pale),
    x = { name = "λ", log = log },
    y = { name = "coefficient" },
  }
end

---@param source Solution[]|Solution
---@param options? { of?: any, chosen?: Solution|number }
---@return Layer
function paths.coefficients(source, options)
  local who = "plot.coefficients"
  local given = check.options(who, options, { "of", "chosen" })
  if getmetatable(source) == Solution then
    return layers.new(function() return { solutions.stems(coefficients_of(source, given.of)) } end)
  end
  if not paths.is(source) then check.fail("%s: a path or a solution expected, not %s", who, check.describe(source)) end
  local chosen = getmetatable(given.chosen) == Solution and given.chosen[select(3, ordered(source))] or given.chosen
  chosen = chosen ~= nil and check.positive(who, "chosen, unless it is a solution,", chosen)
  return layers.new(function(view)
    local panel = coefficient_path(source, given.of, view)
    table.insert(panel.marks, chosen and { kind = "rule", x = arrays.array { chosen }, color = layers.GREY } or nil)
    return { panel }
  end)
end

return paths
