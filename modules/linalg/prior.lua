-- log det+ S and the nullity of the whole penalty S, which REML needs. Under equalities, S is taken on the
-- directions that they leave open.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

---@class Prior
---@field nullity integer
---@field at fun(multipliers: number[]): number?, fun(k: integer): number log det+ S, and a term's share of its rank
---@field settled fun(factor: Factor): number a factor's log determinant, less what its heavy rows add

---The penalties of one block along different axes have the same eigenvectors.
---@class AxisSpectrum
---@field axis integer
---@field values fun(): Array? a penalty's eigenvalues, in an order that those share

-- The share of its size below which an equality's hold on a column is rounding.
local DEPENDENT = 1e-12

-- Free columns up to which a dense QR of the equalities on them takes under a second.
local MOST_FREE = 2000

-- The ridge's weight, relative to the lightest penalty's: a thousand times the rounding in the normal equations that
-- the sparse back end factors, and the square of that for the others, which factor the rows themselves.
local SPARSE_RIDGE, RIDGE = 1e-13, 1e-26

---A trace that counts directions.
---@param factor Factor
---@param k integer
---@return integer
local function counted(factor, k) return math.floor(factor:trace(k) + 0.5) end

---@param layout Layout
---@param free Array
---@return Array the free columns that equalities do not fix
local function open_columns(layout, free)
  if #free > MOST_FREE then return free end
  local fixed = layout:columns(free, { equality = true })
  if fixed.rows == 0 then return free end
  local split = rank.dependence(fixed, layout:seen_norms():take(free), DEPENDENT)
  return split and free:take(split.lost) or arrays.zeros(0)
end

---A log determinant without the weights of the equalities, whose ranks are found once.
---@return fun(factor: Factor): number
local function without_equalities()
  local ranks = {}
  return function(factor)
    local logdet = factor.logdet
    for k, slab in ipairs(factor.slabs) do
      if slab.hard and factor.weights[k] ~= 1 then
        ranks[slab] = ranks[slab] or counted(factor, k)
        logdet = logdet - ranks[slab] * math.log(factor.weights[k])
      end
    end
    return logdet
  end
end

---Factors the penalties themselves, with unit rows on their null space. Where that is not known, a ridge far below
---them finds it: the ridge's trace counts the directions that nothing else holds.
---@param system System
---@param free Array
---@return Prior
local function by_factoring(system, free)
  local layout = system.layout
  local slabs, origins, places = {}, {}, {}
  for k, slab in ipairs(layout.slabs) do
    if system.rows[k].role ~= "loss" then
      table.insert(slabs, slab)
      table.insert(origins, k)
      places[k] = #slabs
    end
  end
  local units, ridge = #slabs + 1, #slabs + 2
  local open = open_columns(layout, free)
  slabs[units] = { A = operator.selection(open, layout.size) }
  local ridged
  if system.definite then
    ridged = free:take(arrays.where(free, 0, layout.inner))
  else
    ridged = arrays.others(open, layout.size)
  end
  local sizes = arrays.sqrt(layout:squares "penalty" + layout:squares "equality"):take(ridged)
  slabs[ridge] = { A = operator.selection(ridged, layout.size, sizes) }
  -- A back end that truncates would cut the ridge off.
  local backend = system:backend_for(slabs, nil, layout.dual and "banded" or system.setting.rcond and "dense")
  ---@param multipliers number[]
  ---@return Factor?
  local function factor_at(multipliers)
    local all = system:weights(multipliers, backend.stiffness / system.backend.stiffness)
    local weights, least = {}, math.huge
    for i, k in ipairs(origins) do
      weights[i] = all[k]
      least = math.min(least, all[k])
    end
    weights[units] = 1
    weights[ridge] = least * (system.plan.method == "sparse" and SPARSE_RIDGE or RIDGE)
    return backend:factor(weights)
  end
  local first = not system.definite and factor_at(system.reference)
  local unheld = first and counted(first, ridge) or 0
  local settled = without_equalities()
  return {
    nullity = #open + unheld,
    settled = settled,
    at = function(multipliers)
      local factor = factor_at(multipliers)
      local logdet = factor and settled(factor) - unheld * math.log(factor.weights[ridge])
      return logdet, function(k) return assert(factor):trace(places[k]) end
    end,
  }
end

---Penalties that make up S on some columns. Several come with their eigenvalues; one alone needs only its rank.
---@class PenaltyGroup
---@field [integer] integer the terms
---@field rank integer
---@field values table<integer, Array> by term

---@param system System
---@return PenaltyGroup[]? nil if the eigenvalues of some are not known
local function groups_of(system)
  local groups, by_block, axes, squares = {}, {}, {}, {}
  for k, rows in ipairs(system.rows) do
    if rows.role == "penalty" then
      local spectrum = rows.pieces[1].spectrum
      local key = spectrum and rows.pieces[1].block or -k
      local axis = ("%d %d"):format(key, spectrum and spectrum.axis or 0)
      if axes[axis] then return nil end
      axes[axis] = true
      by_block[key] = by_block[key] or { values = {} }
      local group = by_block[key]
      if #group == 0 then table.insert(groups, group) end
      table.insert(group, k)
      squares[key] = (squares[key] or 0) + operator.column_squares(system.layout.slabs[k].A)
      group.rank = #arrays.where(squares[key], 0)
    end
  end
  for _, group in ipairs(groups) do
    local sum = arrays.zeros(1)
    for _, k in ipairs(#group > 1 and group or {}) do
      group.values[k] = system.rows[k].pieces[1].spectrum.values()
      if not group.values[k] then return nil end
      sum = (#sum > 1 and sum or 0) + group.values[k]
    end
    local held = arrays.where(sum, 0)
    if #group > 1 and #held ~= group.rank then return nil end
    for k, values in pairs(group.values) do
      group.values[k] = values:take(held)
    end
  end
  return groups
end

---A group's part of log det+ S, but for a constant. Its terms' shares of the rank go into `shares`.
---@param group PenaltyGroup
---@param multipliers number[]
---@param shares table<integer, number>
---@return number
local function logdet_of(group, multipliers, shares)
  if #group == 1 then
    shares[group[1]] = group.rank
    return group.rank * math.log(multipliers[group[1]])
  end
  local sum = arrays.zeros(group.rank)
  for _, k in ipairs(group) do
    sum = sum + multipliers[k] * group.values[k]
  end
  for _, k in ipairs(group) do
    shares[k] = multipliers[k] * (group.values[k] / sum):sum()
  end
  return arrays.log(sum):sum()
end

---@param system System
---@return Prior
local function of_rows(system)
  local layout = system.layout
  local free, separate, total = layout:free(), system.definite, 0
  for _, slab in ipairs(layout.slabs) do
    if slab.hard then separate = false end
  end
  local groups = separate and groups_of(system)
  for _, group in ipairs(groups or {}) do
    total = total + group.rank
  end
  if not groups or total > layout.size - #free then return by_factoring(system, free) end
  -- The groups hold separate columns, so the determinant is the product of theirs.
  return {
    nullity = #free,
    settled = function(factor) return factor.logdet end,
    at = function(multipliers)
      local logdet, shares = 0, {}
      for _, group in ipairs(groups) do
        logdet = logdet + logdet_of(group, multipliers, shares) + (system.rows[group[1]].logdet or 0)
      end
      return logdet, function(k) return shares[k] end
    end,
  }
end

---A kernel's norm has the rows of an identity, which would also hold the polynomial. It is free, as far as equalities
---do not fix it.
---@param system System
---@param prior Prior
---@return Prior
local function with_polynomial(system, prior)
  local layout = system.layout
  local penalty = system.backend.penalty
  local fixing = layout:image(layout:kernel_block():free_values(), { equality = true })
  local open = fixing.cols
  if fixing.rows > 0 then
    local others = layout:columns(layout:free(), { equality = true })
    open = open - rank.of(arrays.beside { others, fixing }, DEPENDENT) + rank.of(others, DEPENDENT)
  end
  return {
    nullity = prior.nullity + open,
    settled = prior.settled,
    at = function(multipliers)
      local logdet, share = prior.at(multipliers)
      if logdet then logdet = logdet - open * math.log(multipliers[penalty]) end
      return logdet, function(k) return share(k) - (k == penalty and open or 0) end
    end,
  }
end

---@param system System
---@return Prior
return function(system)
  local prior = of_rows(system)
  if system.layout.dual then return with_polynomial(system, prior) end
  return prior
end
