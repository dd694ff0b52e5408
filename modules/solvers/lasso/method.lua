-- The lasso and the elastic net: squared terms, with l1 penalties on single coefficients. The squared terms that
-- mix coefficients are stacked into one design; every other term adds to a value for each column,
--
--     1/2 |A z - b|^2_w + sum_j (1/2 ridge_j z_j^2 - pull_j z_j + lambda_j |z_j|).
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local dual = require "solvers.lasso.dual"
local lasso = require "solvers.lasso.native"
local operator = require "linalg.operator"

-- A sparse design is made dense if it has no more cells than this, or fills this share of them: the copy is then
-- small, or within ten times the rows' own size.
local FEW_CELLS, WELL_FILLED = 1e5, 0.1

-- A pivot of the equilibrated Hessian is rounding below this many roundings for each column.
local PIVOT_ROUNDINGS = 64

---@class LassoPart a term, and for a selection what it adds to each column at a multiplier of 1
---@field index integer
---@field role string
---@field A Operator
---@field b Array
---@field weights Array
---@field lambda? Array
---@field bounds? Array of an l1 term: each row's weight over the size of its entry
---@field ridge? Array
---@field pull? Array

---@class Lasso
---@field size integer
---@field squares LassoPart[] the designs and the ridges
---@field designs LassoPart[]
---@field ridges LassoPart[]
---@field penalties LassoPart[]
---@field A Array the designs, stacked
---@field b Array
---@field w Array
---@field shares? string the designs' relative multipliers, which `problem` holds
---@field problem userdata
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
    table.insert(self.designs, part)
  else
    return "a dense design, or a small one"
  end
  table.insert(self.squares, part)
end

---Brings the problem up to the multipliers. The objective is divided by twice the first design's, so that only a
---change among the designs costs a new Gram matrix.
---@param multipliers number[]
---@return number unit that multiplier
function Lasso:weigh(multipliers)
  local unit = multipliers[(self.designs[1] or self.ridges[1]).index]
  local shares = {}
  for i, part in ipairs(self.designs) do
    shares[i] = multipliers[part.index] / unit
  end
  local key = string.pack(("d"):rep(#shares), table.unpack(shares))
  if #shares == 0 or key == self.shares then return unit end
  local matrices, values, weights = {}, {}, {}
  for i, part in ipairs(self.designs) do
    if not self.A then matrices[i] = operator.dense(part.A) end
    values[i] = part.b
    weights[i] = shares[i] * part.weights
  end
  self.A = self.A or arrays.stack(matrices)
  self.b = self.b or arrays.stack(values)
  self.w = arrays.stack(weights)
  self.problem = lasso.new(self.A, self.b, self.w, self.z)
  self.shares = key
  self.crowded = nil
  return unit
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
  return sum or arrays.zeros(self.size)
end

---Half the Hessian of some squared terms, on the columns listed.
---@param parts LassoPart[]
---@param multipliers number[]
---@param columns Array
---@return Array
local function hessian(parts, multipliers, columns)
  local H = arrays.zeros(#columns, #columns)
  local all = arrays.range(1, #columns)
  for _, part in ipairs(parts) do
    local term
    if part.ridge then
      term = operator.dense(operator.selection(all, #columns, part.ridge:take(columns)))
    else
      local B = operator.dense(operator.take_columns(part.A, columns))
      term = dense.gram(arrays.scale_rows(B, arrays.sqrt(part.weights)))
    end
    arrays.add(H, term, multipliers[part.index])
  end
  return H
end

---@class LassoPoint
---@field z Array
---@field weighted Array w (A z - b)
---@field signs Array the subgradient of each |z_j|
---@field steps integer
---@field independent? boolean true if the columns of the non-zeros are known to be
---@field net? ElasticNet the problem, if the non-zeros far outnumber its rows

---The trace of the hat matrix on the active set: tr(H^+ L), where L is the losses' part of the Hessian H.
---@param z Array
---@param multipliers number[]
---@param independent? boolean
---@param net? ElasticNet
---@return number
function Lasso:edf(z, multipliers, independent, net)
  local unpenalized = arrays.is_zero(self:total(self.penalties, "lambda", multipliers, 1))
  local active = arrays.where(arrays.abs(z) + unpenalized, 0)
  local losses, priors = {}, {}
  local designs_are_loss = true
  for _, part in ipairs(self.squares) do
    table.insert(part.role == "penalty" and priors or losses, part)
    if (part.role == "penalty") ~= (part.ridge ~= nil) then designs_are_loss = false end
  end
  if #active == 0 or #losses == 0 then return 0 end
  if #self.designs == 0 then
    local whole = self:total(self.ridges, "ridge", multipliers, 1)
    return (self:total(losses, "ridge", multipliers, 1) * arrays.reciprocal(whole)):take(active):sum()
  end
  if net and designs_are_loss then return dual.edf(net, z) end
  if independent and #priors == 0 and #active == #arrays.where(arrays.abs(z), 0) then return #active end
  local L = hessian(losses, multipliers, active)
  local H = L + hessian(priors, multipliers, active)
  local scale = arrays.reciprocal(arrays.sqrt(arrays.diagonal(H)))
  dense.scale_symmetric(H, scale)
  local order, rank = dense.pivoted_cholesky(H, PIVOT_ROUNDINGS * #active * arrays.EPSILON)
  if #priors == 0 or rank == 0 then return rank end
  local kept = arrays.rows(order, 0, rank)
  local root = arrays.cut(H, 0, 0, rank, rank, "L")
  L = arrays.scale_columns(arrays.scale_rows(L, scale), scale)
  local half = dense.solve_triangle(root, "L", arrays.take_columns(L:take(kept), kept))
  return arrays.diagonal(dense.solve_triangle(root, "L'", half)):sum()
end

---@param net ElasticNet
---@return LassoPoint
function Lasso:minimize(net)
  if #self.designs == 0 then
    local scaled, signs = dual.threshold(net.pull, net.lambda)
    return { z = scaled * arrays.reciprocal(net.ridge), weighted = arrays.empty(0), signs = signs, steps = 1 }
  end
  local z, weighted, signs, steps, independent, crowded = lasso.solve(self.problem, net.lambda, net.ridge, net.pull)
  local point = { z = z, weighted = weighted, signs = signs, steps = steps, independent = independent }
  self.z = z
  if not crowded then
    self.crowded = nil
    return point
  end
  self.crowded = dual.solve(net, self.crowded or point)
  return self.crowded
end

---The answer is exact, so it takes no tolerance.
---@param multipliers number[]
---@return { z: Array, y: Array[], steps: integer, edf: fun(): number }
function Lasso:solve(multipliers)
  local unit = self:weigh(multipliers)
  local point = self:minimize {
    A = self.A,
    b = self.b,
    w = self.w,
    lambda = self:total(self.penalties, "lambda", multipliers, 2 * unit),
    ridge = self:total(self.ridges, "ridge", multipliers, unit),
    pull = self:total(self.ridges, "pull", multipliers, unit),
  }
  local z, independent, net = point.z, point.independent, point.net
  local y, skip = {}, 0
  for _, part in ipairs(self.designs) do
    y[part.index] = 2 * unit * arrays.rows(point.weighted, skip, #part.b)
    skip = skip + #part.b
  end
  for _, part in ipairs(self.ridges) do
    y[part.index] = 2 * multipliers[part.index] * part.weights * (operator.apply(part.A, z) - part.b)
  end
  for _, part in ipairs(self.penalties) do
    y[part.index] = multipliers[part.index] * part.bounds * operator.apply(part.A, point.signs)
  end
  local used = table.move(multipliers, 1, #multipliers, 1, {})
  return { z = z, y = y, steps = point.steps, edf = function() return self:edf(z, used, independent, net) end }
end

---@param flat Flat
---@param model? Model
---@return Lasso?
---@return string
local function recognize(flat, model)
  local self = setmetatable({ size = flat.size, squares = {}, designs = {}, ridges = {}, penalties = {} }, Lasso)
  self.z = model and model.purpose.start and arrays.stack(model.purpose.start)
  local adders = { squared = Lasso.add_squares, absolute = Lasso.add_penalty }
  for index, term in ipairs(flat.terms) do
    local add = adders[term.kind]
    if not add then return nil, "squared terms and l1 penalties only" end
    local weights = term.weights or arrays.ones(#term.b)
    local lacking = add(self, { index = index, role = term.role, A = term.A, b = term.b, weights = weights })
    if lacking then return nil, lacking end
  end
  if #self.penalties == 0 then return nil, "an l1 penalty" end
  if #self.squares == 0 then return nil, "a squared loss" end
  return self, "a squared loss with an l1 penalty"
end

local method = { name = "coordinate_descent", likely = Specialist.plain, recognize = recognize }
method.accepts = Specialist.accepting(method)

return method
