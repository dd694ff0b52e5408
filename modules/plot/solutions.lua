-- Pictures of a solution: each unknown with the data that bear on it, and the residuals.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local codes = require "data.codes"
local derived = require "model.derived"
local expression = require "model.expression"
local functions = require "plot.functions"
local layers = require "plot.layers"
local missing = require "model.missing"
local operator = require "linalg.operator"
local serial = require "plot.serial"

local solutions = {}

local MOST_PANELS, MOST_NAMES, MOST_SITES = 64, 40, 4000

-- The most points of a band, which is finer than any figure; and the most entries of a signal whose errors are worked
-- out for one, which takes about a second.
local MOST_BAND, LONGEST_SIGNAL = 2400, 2e6

local OFFSET = "plot: where no unknown multiplies the parameters' part, the fit cannot be told from the data; draw "
  .. "plot.points(x, y) and plot.line(x, s[function(p) ... end])"

---One loss, read as fit - data. Rows that were deleted are missing in all three arrays.
---@class Observed
---@field e Expression
---@field clause Clause
---@field r Array the expression's values, or under a likelihood Pearson's residuals
---@field y Array
---@field fit Array
---@field scale number|Array what the expression is of fit - data
---@field wish AxisWish of y
---@field eta? Expression under a likelihood, the fit on the scale of the link
---@field mean? fun(eta: Array): Array and what takes it to that of the data

---@param s Solution
---@param clause Clause
---@return Observed
local function observed(s, clause)
  local e, scale = assert(clause.expression), nil
  for _, part in ipairs(e.parts) do
    scale = scale or type(part.scale) == "number" and part.scale ~= 0 and part.scale or nil
  end
  -- One function times a vector is a residual over its standard deviation.
  scale = scale or #e.parts == 1 and e.parts[1].sites and e.parts[1].scale or 1
  local r = arrays.flat(arrays.array(e.shape == "number" and { s[e] } or s[e]))
  local kept = missing.kept_rows("plot", e, clause.weights)
  if kept then r = r + 0 / arrays.accumulate(arrays.ones(#kept), kept, #r) end
  if clause.responses then
    local eta, family = r + clause.loss.centre(clause.labels), clause.loss.family
    local data = { e = e, r = r, y = 0 * r + clause.labels, scale = 1, eta = clause.shown, clause = clause }
    data.mean = family and family.mean or arrays.sign
    data.fit = data.mean(eta)
    if family then data.r = (data.fit - data.y) / arrays.sqrt(family.variance(data.fit) + arrays.EPSILON) end
    data.wish = layers.wish(clause.responses)
    return data
  end
  local y = (0 * r - e.constant) / scale
  return { e = e, clause = clause, r = r, y = y, scale = scale, fit = y + r / scale, wish = layers.wish(e.constant) }
end

---The losses that hold data.
---@param s Solution
---@return Observed[]
local function observations(s)
  local list = {}
  for _, clause in ipairs(functions.clauses(Solution.inside(s).problem)) do
    if clause.role == "loss" and clause.expression.constant then list[#list + 1] = observed(s, clause) end
  end
  return list
end

---The part by which a loss sees an unknown's own values, if it sees nothing else of it.
---@param data Observed
---@param unknown Unknown
---@return Part?
local function direct_part(data, unknown)
  local found
  for _, part in ipairs(data.e.parts) do
    if part.unknown == unknown then
      local plain = not (part.map or part.derivative) and (type(part.scale) == "number" or #data.e.parts == 1)
      if found or not plain then return nil end
      found = part
    end
  end
  return found
end

---Whether a function's values are all that is unknown of a likelihood's link.
---@param data Observed
---@param unknown Unknown
---@return boolean
local function is_link(data, unknown)
  local part = data.clause.loss.family and #data.e.parts == 1 and direct_part(data, unknown)
  return part and part.sites ~= nil and part.scale == 1 or false
end

---What the data say of an unknown once the rest of the fit is taken off: the partial residuals.
---@class Evidence
---@field sites? Array
---@field y Array
---@field wish AxisWish
---@field alone boolean whether these are the data themselves

---@param all Observed[]
---@param unknown Unknown
---@param values fun(part: Part): Array
---@return Evidence?
local function evidence(all, unknown, values)
  local sites, ys, found = {}, {}, nil
  for _, data in ipairs(all) do
    local part = (not data.eta or is_link(data, unknown) and not data.eta.constant) and direct_part(data, unknown)
    if part then
      local alone = #data.e.parts == 1
      found = found or { wish = data.wish, alone = alone }
      sites[#sites + 1], ys[#ys + 1] = part.sites, alone and data.y or values(part) - data.r / part.scale
    end
  end
  if not found then return nil end
  found.sites, found.y = sites[1] and arrays.stack(sites), arrays.stack(ys)
  return found
end

---@param s Solution
---@param part Part
---@return Array
local function part_values(s, part)
  local rows = part.sites and part.sites.rows or part.unknown.options.size
  return s[expression.new({ { unknown = part.unknown, sites = part.sites, scale = 1 } }, false, rows)]
end

---A function's data in the first loss that takes its values, less the rest of the fit, without the deleted rows.
---@param s Solution
---@param f Unknown
---@return Array? sites, Array y, Array? weights
function solutions.partial_residuals(s, f)
  for _, data in ipairs(observations(s)) do
    local part = not data.eta and direct_part(data, f)
    if part then
      local y = part_values(s, part) - data.r / part.scale
      local kept, weights = arrays.where(arrays.abs(y), -1), data.clause.varies and s.weights or data.clause.weights
      weights = (weights or 1) * part.scale ^ 2 * arrays.ones(#y)
      return part.sites:take(kept), y:take(kept), weights:take(kept)
    end
  end
  return nil, arrays.zeros(0)
end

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
  local g, seen = s[f], evidence(all, f, function(part) return part_values(s, part) end)
  local d = g.basis.dimension
  local several = d > 2 or d == 2 and g.basis.labels
  if several and g.basis.kind == "linear" then return { solutions.stems(solutions.coefficients(g)) }, false end
  if d > functions.MOST_SLICES then return {}, false end
  local alone, period = seen and seen.alone or false, folding(g, seen, view)
  local style = { name = alone and seen and seen.wish.name or called(g, name, functions.sites_of(g)[1]) }
  if all[1] and is_link(all[1], f) then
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
  local values, ordered = part_values(s, { unknown = unknown, scale = 1 }), false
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
  local seen = evidence(all, v, function() return arrays.flat(values) end)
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

---The one coordinate along which all of a loss runs, if there is one: its sites, or the index of a signal.
---@param data Observed
---@return Array?, AxisWish?
local function abscissa(data)
  local x, wish, signal = nil, nil, false
  for _, part in ipairs(data.e.parts) do
    if part.sites then
      if part.sites.cols > 1 or part.sites.rows ~= #data.y then return nil end
      local own = part.sites:col(1)
      if part.unknown.kind == "levels" or codes.text((arrays.column_ranges(own))[1]) then return nil end
      if x and #arrays.where(arrays.abs(own - x), 0) > 0 then return nil end
      x, wish = own, wish or layers.wish(part.sites, 1, "x")
    elseif not part.unknown.options.scalar then
      if part.map and part.map.rows ~= part.map.cols or part.unknown.options.cols then return nil end
      signal = true
    else -- a constant alone would be drawn against itself
      signal = signal or #data.e.parts == 1 and type(part.scale) == "number"
    end
  end
  if x then return x, wish end
  return signal and arrays.range(1, #data.y) or nil, { name = "index", whole = true }
end

---The data and the whole fit: along their coordinate, or else against each other.
---@param s Solution
---@param data Observed
---@return Panel
local function whole_fit(s, data)
  local x, wish = abscissa(data)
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
    local all, panels, shown, drawn = observations(s), {}, false, 0
    local problem, scalars = Solution.inside(s).problem, {}
    local unknowns, name = problem.unknowns, require("model.formulas").namer(problem)
    for _, unknown in ipairs(unknowns) do
      local draw = unknown.is_function and of_function or of_variable --[[@as function]]
      local own, with_data = draw(s, unknown, name(unknown), all, view)
      table.move(own, 1, #own, #panels + 1, panels)
      shown, drawn = shown or with_data, drawn + math.min(#own, 1)
      scalars[#scalars + 1] = unknown.options.scalar and part_values(s, { unknown = unknown, scale = 1 })[1] or nil
      if #panels > MOST_PANELS then check.fail("plot: the solution has too many unknowns to draw: %d", #unknowns) end
    end
    -- One curve under a likelihood would only repeat the whole fit.
    if all[1] and all[1].eta and #unknowns == 1 and abscissa(all[1]) then return { whole_fit(s, all[1]) } end
    local several = drawn > 1 or problem.parameters
    if all[1] and (not shown or several and abscissa(all[1])) then table.insert(panels, 1, whole_fit(s, all[1])) end
    return #panels > 0 and panels or { solutions.stems(arrays.array(scalars)) }
  end)
end

---@param who string
---@param s any
function solutions.check(who, s)
  if getmetatable(s) ~= Solution then check.fail("%s: a solution expected, not %s", who, check.describe(s)) end
end

---Data less fit, along the data's one coordinate or else against the fit; and their autocorrelation.
---@param s Solution
---@param options? table
---@return Layer
function solutions.residuals(s, options)
  solutions.check("plot.residuals", s)
  local _, label, color = layers.options("plot.residuals", options)
  local data = observations(s)[1] or check.fail "plot.residuals: the problem has no loss with data in it"
  return layers.new(function(view)
    local r = data.y - data.fit
    if data.e.cols > 1 then
      return { layers.picture(arrays.reshape(r, data.e.rows, data.e.cols), { name = label or "residual" }) }
    end
    local x, wish = abscissa(data)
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
