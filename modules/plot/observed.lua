-- The data that a solution's losses hold, and what they say of each unknown.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local codes = require "data.codes"
local expression = require "model.expression"
local functions = require "plot.functions"
local layers = require "plot.layers"
local missing = require "model.missing"

local observed = {}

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
local function of_clause(s, clause)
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
function observed.all(s)
  local list = {}
  for _, clause in ipairs(functions.clauses(Solution.inside(s).problem)) do
    if clause.role == "loss" and clause.expression.constant then list[#list + 1] = of_clause(s, clause) end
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
function observed.is_link(data, unknown)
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
function observed.evidence(all, unknown, values)
  local sites, ys, found = {}, {}, nil
  for _, data in ipairs(all) do
    local on_its_scale = not data.eta or observed.is_link(data, unknown) and not data.eta.constant
    local part = on_its_scale and direct_part(data, unknown)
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
function observed.part_values(s, part)
  local rows = part.sites and part.sites.rows or part.unknown.options.size
  return s[expression.new({ { unknown = part.unknown, sites = part.sites, scale = 1 } }, false, rows)]
end

---A function's data in the first loss that takes its values, less the rest of the fit, without the deleted rows.
---@param s Solution
---@param f Unknown
---@return Array? sites, Array y, Array? weights
function observed.partial_residuals(s, f)
  for _, data in ipairs(observed.all(s)) do
    local part = not data.eta and direct_part(data, f)
    if part then
      local y = observed.part_values(s, part) - data.r / part.scale
      local kept, weights = arrays.where(arrays.abs(y), -1), data.clause.varies and s.weights or data.clause.weights
      weights = (weights or 1) * part.scale ^ 2 * arrays.ones(#y)
      return part.sites:take(kept), y:take(kept), weights:take(kept)
    end
  end
  return nil, arrays.zeros(0)
end

---The one coordinate along which all of a loss runs, if there is one: its sites, or the index of a signal.
---@param data Observed
---@return Array?, AxisWish?
function observed.abscissa(data)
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

return observed
