-- The lasso and the elastic net: squared terms, with l1 penalties on single coefficients. The squared terms that
-- mix coefficients are stacked into one design; every other term adds to a value for each column,
--
--     1/2 |A z - b|^2_w + sum_j (1/2 ridge_j z_j^2 - pull_j z_j + lambda_j |z_j|).
--
-- With the constraints of constraints.lua, it is also least squares on the positive orthant or the simplex.
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"
local constraints = require "solvers.lasso.constraints"
local copy = require "base.copy"
local dual = require "solvers.lasso.dual"
local freedom = require "solvers.lasso.freedom"
local lasso = require "solvers.lasso.native"
local operator = require "linalg.operator"
local recentre = require "solvers.lasso.origin"

-- A sparse design is made dense if it has no more cells than this, or fills this share of them: the copy is then
-- small, or within ten times the rows' own size.
local FEW_CELLS, WELL_FILLED = 1e5, 0.1

-- Another is taken as it is if its rows' entries lie far apart, as a sample of so many rows shows: so many of them, or
-- fewer, of which at most this share are neighbours. Else it is a band, with any full columns for its border, which a
-- sparse factor serves better.
local SAMPLED_ROWS, SCATTERED, NEIGHBOURS = 16, 8, 0.25

-- For many solves a design gives way to its triangle, if it has so many rows a column. Beyond that many columns the
-- triangle costs more than the passes of a path.
local TALL, MOST_SHORTENED = 4, 1500

-- Under bounds alone, the columns from which an active set is quicker than the interior-point method.
local MANY_COLUMNS = 100

-- The moves toward the equalities, at two digits each; and how much heavier those are for the degrees of freedom.
local MOST_MOVES, HEAVIER = 12, 1e5

-- Up to so many non-zeros, their rank is worth a factor.
local MOST_FACTORED = 1000

local CONSTRAINTS = { at_least = true, at_most = true, equals = true }

---@class LassoPart a term, and for a selection what it adds to each column at a multiplier of 1
---@field index integer
---@field kind string
---@field role string
---@field A Operator
---@field b Array
---@field weights Array
---@field lambda? Array
---@field bounds? Array of an l1 term: each row's weight over the size of its entry
---@field ridge? Array
---@field pull? Array
---@field shift? Array of a design, A times the origin, which b lacks
---@field goal? Array of an equality, its true right side

---@alias LassoPenalty { lambda: Array, ridge: Array, pull: Array }

---@class Lasso
---@field size integer
---@field squares LassoPart[] the designs and the ridges
---@field designs LassoPart[]
---@field ridges LassoPart[]
---@field penalties LassoPart[]
---@field bounds LassoPart[]
---@field equalities LassoPart[] which are among the designs
---@field side Array
---@field zeros Array one for each column
---@field tolerance number to which a sparse design is solved; 0 for rounding
---@field thin? boolean whether a general method takes over where that is slow
---@field A Operator the designs, stacked
---@field b Array
---@field w Array
---@field shares? string the designs' relative multipliers, which `problem` holds
---@field problem userdata
---@field origin? Array from which z is measured
---@field z? Array where the problem last stood
---@field crowded? LassoPoint the last answer, if it had too many non-zeros for the problem and came from dual.lua
local Lasso = require "base.class"()

---@param part LassoPart
---@return string? what is lacking
function Lasso:add_penalty(part)
  local S = arrays.largest(part.b) == 0 and operator.as_selection(part.A)
  if not S then return "absolute values of single coefficients only" end
  local entries = operator.apply(S, arrays.ones(self.size))
  part.A = S
  part.bounds = part.weights * arrays.reciprocal(arrays.abs(entries))
  part.lambda = operator.apply(S, part.weights * arrays.sign(entries), true)
  table.insert(self.penalties, part)
end

---@param A Operator
---@return boolean
---@return boolean? thin whether its rows have few entries, so that a sparse factor is there to fall back on
local function is_scattered(A)
  if operator.width(A) <= A.cols / 2 then return false end
  local some = operator.take_rows(A, arrays.spread(A.rows, math.min(A.rows, SAMPLED_ROWS)))
  local used = arrays.where(operator.column_squares(some), 0)
  if #used < 2 then return false end
  local marks = arrays.abs(arrays.sign(operator.dense(operator.take_columns(some, used))))
  marks = arrays.scale_columns(marks, arrays.column_squares(marks):below(some.rows / 2))
  if marks:sum() >= SCATTERED * some.rows then return true end
  local twos = arrays.cut(marks, 0, 0, some.rows, #used - 1) + arrays.cut(marks, 0, 1, some.rows, #used - 1)
  local adjacent = (arrays.rows(used, 1, #used - 1) - arrays.rows(used, 0, #used - 1)):below(2)
  return arrays.column_squares(twos:above(1)):dot(adjacent) <= NEIGHBOURS * marks:sum(), true
end

---@param part LassoPart
local function shorten(part)
  local rows = { pieces = { { block = 1, A = part.A } }, b = part.b, weights = part.weights }
  local short = compress.dense(rows)
  part.A = short.pieces[1].A
  part.b = short.b
  part.weights = arrays.ones(#short.b)
end

---@param part LassoPart
---@return string? what is lacking
function Lasso:add_squares(part)
  local A = part.A
  local cells = A.rows * A.cols
  if not operator.is_dense(A) and operator.as_selection(A) then
    part.ridge = operator.column_squares(A, part.weights)
    part.pull = operator.apply(A, part.weights * part.b, true)
    table.insert(self.ridges, part)
  elseif cells <= FEW_CELLS or operator.entries(A) >= WELL_FILLED * cells then
    part.A = operator.dense(A)
    table.insert(self.designs, part)
  else
    local scattered, thin = is_scattered(A)
    if not scattered then return "a dense design, or a small or scattered one" end
    self.thin = thin
    table.insert(self.designs, part)
  end
  table.insert(self.squares, part)
end

---A vector of each design, stacked.
---@param field string
---@param shares? number[] a factor for each
---@return Array
function Lasso:stacked(field, shares)
  local list = {}
  for i, part in ipairs(self.designs) do
    list[i] = shares and shares[i] * part[field] or part[field]
  end
  return arrays.stack(list)
end

---The objective is divided by twice the first design's multiplier, so that only a change among the designs costs a new
---Gram matrix.
---@param multipliers number[]
---@return number unit that multiplier
---@return number[] shares of it that the designs have
function Lasso:unit(multipliers)
  local unit, shares = multipliers[(self.designs[1] or self.ridges[1]).index], {}
  for i, part in ipairs(self.designs) do
    shares[i] = part.goal and 1 or multipliers[part.index] / unit
  end
  return unit, shares
end

---Brings the problem up to the multipliers.
---@param multipliers number[]
---@return LassoPenalty
function Lasso:weigh(multipliers)
  local unit, shares = self:unit(multipliers)
  local key = string.pack(("d"):rep(#shares), table.unpack(shares))
  if #shares > 0 and key ~= self.shares then
    self.b = self:stacked "b"
    self.w = self:stacked("weights", shares)
    self.problem = lasso.new(operator.is_dense(self.A) and self.A or operator.transpose(self.A), self.b, self.w, self.z)
    self.shares = key
    self.crowded = nil
  end
  return {
    lambda = self:total(self.penalties, "lambda", multipliers, 2 * unit),
    ridge = self:total(self.ridges, "ridge", multipliers, unit),
    pull = self:total(self.ridges, "pull", multipliers, unit),
  }
end

---Changes a design's right side, and perhaps its weights, for the multipliers that were last weighed.
---@param part LassoPart
---@param multipliers number[]
---@param b Array
---@param weights? Array
function Lasso:aim(part, multipliers, b, weights)
  part.b = part.shift and b - part.shift or b
  self.b = self:stacked "b"
  if weights then
    part.weights = weights
    self.w = self:stacked("weights", select(2, self:unit(multipliers)))
  end
  lasso.aim(self.problem, self.b, weights and self.w)
end

---The sum of one field of the parts, each times its multiplier over the unit.
---@param parts LassoPart[]
---@param field string
---@param multipliers number[]
---@param unit number
---@return Array
function Lasso:total(parts, field, multipliers, unit)
  local sum
  for _, part in ipairs(parts) do
    sum = arrays.plus(sum, multipliers[part.index] / unit * part[field])
  end
  return sum or self.zeros
end

---@class LassoPoint
---@field z Array
---@field residual Array A z - b
---@field correlation? Array A'w times that
---@field descended? boolean whether it is from descent.c
---@field crowded? boolean whether it is no answer, for want of room
---@field signs Array the subgradient of each |z_j|
---@field steps integer
---@field independent? boolean true if the columns of the non-zeros are known to be
---@field net? ElasticNet the problem, if the non-zeros far outnumber its rows

---The trace of the hat matrix on the active set.
---@param point LassoPoint
---@param multipliers number[]
---@param squares LassoPart[] with their weights at z
---@return number
function Lasso:edf(point, multipliers, squares)
  local z, independent, net = point.z, point.independent, point.net
  local unpenalized = arrays.is_zero(self:total(self.penalties, "lambda", multipliers, 1) + arrays.abs(self.side))
  local active = arrays.where(arrays.abs(z) + unpenalized, 0)
  local losses, priors = {}, {}
  local designs_are_loss = true
  for _, part in ipairs(squares) do
    local prior = part.role == "penalty" or part.goal ~= nil
    table.insert(prior and priors or losses, part)
    if prior ~= (part.ridge ~= nil) then designs_are_loss = false end
  end
  if #active == 0 or #losses == 0 then return 0 end
  if #self.designs == 0 then
    local whole = self:total(self.ridges, "ridge", multipliers, 1)
    return (self:total(losses, "ridge", multipliers, 1) * arrays.reciprocal(whole)):take(active):sum()
  end
  if net and designs_are_loss then return dual.edf(net, z) end
  if independent and #priors == 0 and #active == #arrays.where(arrays.abs(z), 0) then return #active end
  local many = point.descended and #active > MOST_FACTORED
  if many and #priors + #self.ridges == 0 then return freedom.directions(self.A, active) end
  return freedom.trace(losses, priors, multipliers, active)
end

---@param penalty LassoPenalty
---@param whole boolean or else only z and the residual, over the columns that are likely to count
---@return LassoPoint
function Lasso:minimize(penalty, whole)
  if #self.designs == 0 then
    local scaled, signs = dual.threshold(penalty.pull, penalty.lambda)
    return { z = scaled * arrays.reciprocal(penalty.ridge), residual = arrays.empty(0), signs = signs, steps = 1 }
  end
  local point, missed, steps = nil, math.huge, 0
  local lambda, ridge, pull = penalty.lambda, penalty.ridge, penalty.pull
  for _ = 1, MOST_MOVES do
    point = lasso.solve(self.problem, lambda, ridge, pull, self.side, whole, self.tolerance, not self.thin)
    steps = steps + point.steps
    local miss = constraints.move(self.equalities, point.z)
    if miss == 0 then break end
    self.b = self:stacked "b"
    lasso.aim(self.problem, self.b)
    if miss >= missed / 2 then break end
    missed = miss
  end
  point.steps = steps
  self.z = point.z
  local net = copy(penalty, { A = self.A, b = self.b, w = self.w }) --[[@as ElasticNet]]
  local free = #self.bounds + #self.equalities == 0 and operator.is_dense(self.A)
  self.crowded = point.crowded and free and dual.solve(net, self.crowded or point) or nil
  return self.crowded or point
end

---@param point LassoPoint
---@param design LassoPart
---@return Array
function Lasso:residual(point, design)
  local skip = 0
  for _, part in ipairs(self.designs) do
    if part == design then break end
    skip = skip + #part.b
  end
  return arrays.rows(point.residual, skip, #design.b)
end

---@param point LassoPoint
---@param multipliers number[]
---@param curvatures? table<LassoPart, Array> the weights that count for the degrees of freedom, where they are others
---@return Found
function Lasso:found(point, multipliers, curvatures)
  local z, kept = point.z, copy(point, { residual = false, correlation = false, signs = false })
  local found = { z = z, origin = self.origin, y = {}, steps = point.steps, stages = {}, residuals = {}, pulls = {} }
  local squares, used, unit = {}, { table.unpack(multipliers) }, self:unit(multipliers)
  for i, part in ipairs(self.squares) do
    local r = part.ridge and operator.apply(part.A, z) - part.b or self:residual(point, part)
    found.y[part.index] = 2 * (part.goal and unit or multipliers[part.index]) * part.weights * r
    squares[i] = copy(part, { weights = curvatures and curvatures[part], b = false })
    if part.goal then
      used[part.index] = HEAVIER * unit
    else
      found.stages[part.index] = part
      found.residuals[part.index] = r
    end
  end
  for i, part in ipairs(point.correlation and self.designs or {}) do
    found.pulls[part.index] = (i == 1 and 2 * unit or 0) * point.correlation
  end
  for _, part in ipairs(self.penalties) do
    found.y[part.index] = multipliers[part.index] * part.bounds * operator.apply(part.A, point.signs)
  end
  if #self.bounds > 0 then
    local penalty = self:weigh(multipliers)
    local pull = point.correlation - penalty.pull + penalty.lambda * point.signs
    constraints.resist(self.bounds, 2 * unit * arrays.is_zero(arrays.abs(z)) * pull, found.y)
  end
  function found.edf() return self:edf(kept, used, squares) end
  return found
end

---@param multipliers number[]
---@return Found?
function Lasso:solve(multipliers)
  local point = self:minimize(self:weigh(multipliers), true)
  -- Without a penalty, all but dependent columns leave digits to be won that the certificate does not see.
  if #self.penalties == 0 and not point.independent then return nil end
  return self:found(point, multipliers)
end

---@param part LassoPart
---@return string? what is lacking
function Lasso:add(part)
  if part.kind == "squared" then return self:add_squares(part) end
  if part.kind == "absolute" then return self:add_penalty(part) end
  if not CONSTRAINTS[part.kind] then return "squared terms and l1 penalties only" end
  table.insert(part.kind == "equals" and self.equalities or self.bounds, part)
end

---@param flat Flat
---@param model? Model
---@return Lasso?
---@return string
local function recognize(flat, model)
  local self =
    { size = flat.size, squares = {}, designs = {}, ridges = {}, penalties = {}, bounds = {}, equalities = {} }
  self.zeros = arrays.zeros(flat.size)
  setmetatable(self, Lasso)
  for index, term in ipairs(flat.terms) do
    local part = { index = index, kind = term.kind, role = term.role, A = term.A, b = term.b }
    part.weights = term.weights or arrays.ones(#term.b)
    local lacking = self:add(part)
    if lacking then return nil, lacking end
  end
  if #self.penalties + #self.bounds == 0 then return nil, "an l1 penalty" end
  if #self.squares == 0 then return nil, "a squared loss" end
  if #self.designs == 0 and #self.bounds + #self.equalities > 0 then return nil, "a design, or no constraints" end
  self.side = constraints.sides(self.bounds, self.size)
  if not self.side then return nil, "bounds at zero, on one side of single coefficients" end
  if not constraints.weigh(self.equalities, self.designs[1]) then return nil, "fewer equalities" end
  recentre(self)
  for _, part in ipairs(model and model.purpose.solves > 1 and self.designs or {}) do
    local tall = part.A.rows >= TALL * self.size and self.size <= MOST_SHORTENED
    if tall and operator.is_dense(part.A) then shorten(part) end
  end
  for _, part in ipairs(self.equalities) do
    table.insert(self.designs, part)
    table.insert(self.squares, part)
  end
  local matrices = {}
  for i, part in ipairs(self.designs) do
    matrices[i] = part.A
  end
  self.A = matrices[1] and operator.stack(matrices)
  -- Equalities make the rows too ill-conditioned for descent.c, and so may the lack of a penalty.
  self.tolerance = model and #self.penalties > 0 and #self.equalities == 0 and model.tolerance or 0
  if self.thin and self.tolerance == 0 then return nil, "longer rows, under these constraints" end
  self.z = model and model.purpose.start and #self.bounds == 0 and arrays.stack(model.purpose.start) or nil
  if self.z and self.origin then self.z = self.z - self.origin end
  return self, #self.penalties > 0 and "a squared loss with an l1 penalty" or "an active set of the bounds"
end

---@param model Model
---@return boolean
local function likely(model)
  local kinked, wide = false, false
  for _, term in ipairs(model.terms) do
    kinked = kinked or term:costs() and not term.loss.quadratic
    for _, piece in ipairs(term.role == "loss" and term.pieces or {}) do
      wide = wide or operator.is_dense(piece.A) and piece.A.cols >= MANY_COLUMNS
    end
  end
  return (kinked or wide) and Specialist.plain(model, CONSTRAINTS)
end

local method = { name = "coordinate_descent", likely = likely, recognize = recognize }
method.accepts = Specialist.accepting(method)

return method
