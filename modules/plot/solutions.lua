-- Pictures of a solution: each unknown with the data that bear on it, and the residuals.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local derived = require "model.derived"
local expression = require "model.expression"
local functions = require "plot.functions"
local layers = require "plot.layers"
local observed = require "plot.observed"
local outputs = require "plot.outputs"
local operator = require "linalg.operator"
local serial = require "plot.serial"

local solutions = {}

local MOST_PANELS, MOST_NAMES, MOST_SITES = 64, 40, 4000

-- The most points of a band, which is finer than any figure; and the most entries of a signal whose errors are worked
-- out for one, which takes about a second.
local MOST_BAND, LONGEST_SIGNAL = 2400, 2e6

local OFFSET = "plot: where no unknown multiplies the parameters' part, the fit cannot be told from the data; draw "
  .. "plot.points(x, y) and plot.line(x, s[function(p) ... end])"

---@param x Array
---@param y Array
---@param label? string
---@return Mark
local function dots(x, y, label) return { kind = "points", x = x, y = y, color = layers.GREY, label = label } end

---The 95% band of an expression along a coordinate, if the solution has errors.
---@param s Solution
---@param e Expression
---@param rows Array those to draw, in the order of the coordinate
---@param x Array by row
---@param label? string
---@return Mark?
local function band(s, e, rows, x, label)
  local list, seen = {}, {}
  for _, part in ipairs(e.parts) do
    if not seen[part.unknown] then list[#list + 1] = part.unknown end
    seen[part.unknown] = true
  end
  if e.length > LONGEST_SIGNAL or #rows < 2 or not Solution.posterior(Solution.inside(s), list) then return nil end
  rows = rows:take(arrays.spread(#rows, math.min(#rows, MOST_BAND)))
  local low, high = s:band(expression.taken(e, rows))
  return { kind = "band", x = x:take(rows), y = low, y2 = high, label = label }
end

---Coefficients as stems from zero: by name if they are few, and else by number.
---@param values Array
---@param names? string[]
---@return Panel
function solutions.stems(values, names)
  local at, zero = arrays.range(1, #values), 0 * values
  if names and #names <= MOST_NAMES then
    local marks = {
      { kind = "rule", x = arrays.zeros(1), color = layers.GREY },
      { kind = "spans", x = zero, x2 = values, y = at, width = 1.6 },
      { kind = "points", x = values, y = at },
    }
    return { marks = marks, x = { name = "coefficient" }, y = { categories = names, reversed = true } }
  end
  local marks = { { kind = "spans", x = at, y = zero, y2 = values }, { kind = "points", x = at, y = values } }
  return { marks = marks, x = { name = "index", whole = true }, y = { name = "coefficient" } }
end

---A function's coefficients, without a linear one's intercept.
---@param g Fitted|table
---@return Array, string[]? names
function solutions.coefficients(g)
  local values, basis, names = g.coefficients, g.basis, g.names
  if basis.kind ~= "linear" then return values end
  if basis.labels then
    names = {}
    for i = 1, #basis.center do
      names[i] = basis:label(basis.size - #basis.center + i)
    end
  end
  return basis:weights(values), names
end

---@param g Fitted
---@param name string
---@param sites? Array
---@return string
local function called(g, name, sites)
  local names = {}
  for k = 1, math.min(g.basis.dimension, 3) do
    names[k] = layers.wish(sites, k, g.basis.dimension <= 2 and ("xy"):sub(k, k) or "x" .. k).name
  end
  return ("%s(%s%s)"):format(name, table.concat(names, ", "), g.basis.dimension > 3 and ", ..." or "")
end

---A term that repeats many times over the data is shown over one period.
---@param g Fitted
---@param seen? Evidence
---@param view View
---@return number?
local function folding(g, seen, view)
  local period = rawget(g.basis, "period")
  if not (period and seen) or seen.alone or view.x.range or view.x.log then return nil end
  local low, high = arrays.column_ranges(seen.sites)
  return high[1] - low[1] > 3 * period and period or nil
end

---@param s Solution
---@param f Unknown
---@param name string
---@param all Observed[]
---@param view View
---@return Panel[], boolean whether they show the data
local function of_function(s, f, name, all, view)
  local g, seen = s[f], observed.evidence(all, f, function(part) return observed.part_values(s, part) end)
  local d = g.basis.dimension
  local several = d > 2 or d == 2 and g.basis.labels
  if several and g.basis.kind == "linear" then return { solutions.stems(solutions.coefficients(g)) }, false end
  if d > functions.MOST_SLICES then return {}, false end
  local alone, period = seen and seen.alone or false, folding(g, seen, view)
  local style = { name = alone and seen and seen.wish.name or called(g, name, functions.sites_of(g)[1]) }
  if all[1] and observed.is_link(all[1], f) then
    style.mean = all[1].mean
    style.name = (all[1].wish.name or "mean") .. (seen and "" or " at an offset of 0")
  end
  if g.basis.labels then
    style.seen = seen
    return functions.panels(g, view, style), seen ~= nil and d == 2 and not (g.basis.labels[1] and g.basis.labels[2])
  end
  style.range = period and { 0, period }
  if alone and d == 1 then
    style.label, style.band_label = "fit", "95% band"
  end
  local panels = functions.panels(g, view, style)
  if seen and d == 1 then
    local x = seen.sites:col(1)
    table.insert(
      panels[1].marks,
      #panels[1].marks,
      dots(period and x - period * arrays.floor(x / period) or x, seen.y, alone and "data" or nil)
    )
    panels[1].x.cyclic, panels[1].y.dates = period ~= nil, alone and seen.wish.dates or nil
  elseif d == 2 and functions.sites_of(g)[1] then
    local X = arrays.stack(functions.sites_of(g))
    local mark =
      { kind = "points", x = X:col(1), y = X:col(2), color = 0x1a1a1a, size = X.rows <= 300 and 0.45 or 0.25 }
    panels[1].marks[2] = X.rows <= MOST_SITES and mark or nil -- more would hide the map
  end
  return panels, seen ~= nil and d <= 2
end

---A variable's values, in its shape.
---@param s Solution
---@param unknown Unknown
---@return Array values, boolean ordered whether its entries are a signal
local function variable_values(s, unknown)
  local values, ordered = observed.part_values(s, { unknown = unknown, scale = 1 }), false
  for _, clause in ipairs(functions.clauses(Solution.inside(s).problem)) do
    for _, part in ipairs(clause.role and clause.expression.parts or {}) do
      ordered = ordered or part.unknown == unknown and part.map ~= nil and not operator.is_dense(part.map)
    end
  end
  local cols = unknown.options.cols
  return cols and arrays.reshape(values, #values // cols, cols) or values, ordered
end

---@param A Array
---@param seen? Array the data, of its size
---@return Panel[]
local function of_image(A, seen)
  local panels = { layers.picture(A, {}) }
  if seen then
    table.insert(panels, 1, layers.picture(arrays.reshape(seen, A.rows, A.cols), { levels = A }))
    panels[1].title, panels[2].title = "data", "fit"
  end
  return panels
end

---@param s Solution
---@param v Unknown
---@param name string
---@param all Observed[]
---@return Panel[], boolean whether they show the data
local function of_variable(s, v, name, all)
  if v.options.scalar then return {}, false end
  local values, ordered = variable_values(s, v)
  local seen = observed.evidence(all, v, function() return arrays.flat(values) end)
  seen = seen and #seen.y == v.options.size and seen or nil
  if values.cols > 1 then
    local same = all[1] and all[1].e.rows == values.rows and all[1].e.cols == values.cols and all[1].y or nil
    return of_image(values, seen and seen.y or same), true
  end
  if not (seen or ordered or #values > 60 and not arrays.where(arrays.abs(values), -1, 0)[1]) then
    return { solutions.stems(values) }, false
  end
  local x, alone = arrays.range(1, #values), seen and seen.alone
  local marks = { { kind = "line", x = x, y = arrays.flat(values), label = alone and "fit" or nil } }
  if seen then table.insert(marks, 1, dots(x, seen.y, alone and "data" or nil)) end
  local whole = expression.new({ { unknown = v, scale = 1 } }, false, #values)
  local shade = band(s, whole, x, x, alone and "95% band" or nil)
  if shade then table.insert(marks, 1, shade) end
  local y = { name = alone and seen and seen.wish.name or name }
  return { { marks = marks, x = { name = "index", whole = true }, y = y } }, seen ~= nil
end

---The data and the whole fit: along their coordinate, or else against each other.
---@param s Solution
---@param data Observed
---@return Panel
local function whole_fit(s, data)
  local x, wish = observed.abscissa(data)
  local problem = Solution.inside(s).problem
  local parameters = problem.parameters
  if parameters and parameters.offsets[data.clause] and not data.eta then check.fail(OFFSET) end
  local y = { name = data.wish.name or "data", dates = data.wish.dates }
  if not x then
    local low, high = arrays.column_ranges(data.fit)
    local ends = arrays.array { low[1], high[1] }
    return { marks = { dots(data.fit, data.y), { kind = "line", x = ends, y = ends } }, x = { name = "fitted" }, y = y }
  end
  local known = arrays.where(x + 0 * data.fit, -math.huge)
  local order = known:take(arrays.order(x:take(known)))
  local line = { kind = "line", x = x:take(order), y = data.fit:take(order), label = "fit" }
  local marks = { dots(x, data.y, "data"), line }
  local e = data.eta or expression.new(data.e.parts, false, data.e.length)
  if parameters then e = derived.with_slopes(parameters, e, derived.slopes_of(problem, data.clause)) end
  e = e:times(1 / data.scale)
  local shade = e.length == #x and band(s, e, order, x, "95% band")
  if shade and data.mean then
    shade.y = data.mean(shade.y)
    shade.y2 = data.mean(shade.y2)
  end
  if shade then table.insert(marks, 1, shade) end
  return { marks = marks, x = assert(wish), y = y }
end

---@param s Solution
---@return Layer
function solutions.layer(s)
  return layers.new(function(view)
    local all, panels, shown, drawn = observed.all(s), {}, false, 0
    local problem, scalars = Solution.inside(s).problem, {}
    local unknowns, name = problem.unknowns, require("model.formulas").namer(problem)
    for _, unknown in ipairs(unknowns) do
      local draw = unknown.is_function and of_function or of_variable --[[@as function]]
      local own, with_data = draw(s, unknown, name(unknown), all, view)
      table.move(own, 1, #own, #panels + 1, panels)
      shown, drawn = shown or with_data, drawn + math.min(#own, 1)
      if unknown.options.scalar then
        table.insert(scalars, observed.part_values(s, { unknown = unknown, scale = 1 })[1])
      end
      if #panels > MOST_PANELS then check.fail("plot: the solution has too many unknowns to draw: %d", #unknowns) end
    end
    -- One curve under a likelihood would only repeat the whole fit.
    if all[1] and all[1].eta and #unknowns == 1 and observed.abscissa(all[1]) then return { whole_fit(s, all[1]) } end
    local several = drawn > 1 or problem.parameters
    if all[1] and (not shown or several and observed.abscissa(all[1])) then
      table.insert(panels, 1, whole_fit(s, all[1]))
    end
    return #panels > 0 and panels or { solutions.stems(arrays.array(scalars)) }
  end)
end

---@param who string
---@param s any
function solutions.check(who, s)
  outputs.refuse(who, s)
  if getmetatable(s) ~= Solution then check.fail("%s: a solution expected, not %s", who, check.describe(s)) end
end

---Data less fit, along the data's one coordinate or else against the fit; and their autocorrelation.
---@param s Solution
---@param options? table
---@return Layer
function solutions.residuals(s, options)
  solutions.check("plot.residuals", s)
  local _, label, color = layers.options("plot.residuals", options)
  local data = observed.all(s)[1] or check.fail "plot.residuals: the problem has no loss with data in it"
  return layers.new(function(view)
    local r = data.y - data.fit
    if data.e.cols > 1 then
      return { layers.picture(arrays.reshape(r, data.e.rows, data.e.cols), { name = label or "residual" }) }
    end
    local x, wish = observed.abscissa(data)
    local marks = {
      { kind = "rule", y = arrays.zeros(1), color = layers.GREY },
      { kind = "points", x = x or data.fit, y = r, label = label, color = color },
    }
    local panels = { { marks = marks, x = x and wish or { name = "fitted" }, y = { name = "residual" } } }
    -- Other layers and options for the axes are meant for the residuals themselves.
    if #view.layers > 1 or next(view.x) or next(view.y) then return panels end
    local series, weights = data.clause.series, data.clause.varies and s.weights or data.clause.weights
    local rho = series and (type(series.rho) == "number" and series.rho or s[series.rho])
    panels[2] = serial(weights and arrays.sqrt(weights) * data.r or data.r, series, x, rho)
    return panels
  end)
end

return solutions
