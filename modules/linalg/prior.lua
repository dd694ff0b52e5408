-- log det+ S and the nullity of the whole penalty S, which REML needs. Under equalities, S is taken on the
-- directions that they leave open.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

---@class Prior
---@field nullity integer
---@field at fun(multipliers: number[]): number?, fun(k: integer): number log det+ S, and a group's share of its rank
---@field settled fun(factor: Factor): number a factor's log determinant, less what its heavy rows add

-- The share of its size below which an equality's hold on a column is rounding.
local DEPENDENT = 1e-12

---@param layout Layout
---@param free Array
---@return Array the free columns that equalities do not fix
local function open_columns(layout, free)
  local fixed = #free <= 2000 and layout:columns(free, { equality = true })
  if not fixed or fixed.rows == 0 then return free end
  local sizes = layout:norms(function(j) return layout.seen[j] end):take(free)
  local split = rank.dependence(fixed, sizes, DEPENDENT)
  return split and free:take(split.lost) or arrays.zeros(0)
end

---@return fun(factor: Factor): number
local function settler()
  local ranks = {}
  return function(factor)
    local logdet = factor.logdet
    for k, slab in ipairs(factor.slabs) do
      if slab.hard and factor.weights[k] ~= 1 then
        ranks[slab] = ranks[slab] or math.floor(factor:trace(k) + 0.5)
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
  local layout, slabs, from, place = system.layout, {}, {}, {}
  for k, slab in ipairs(layout.slabs) do
    if system.rows[k].role ~= "loss" then
      slabs[#slabs + 1], from[#from + 1], place[k] = slab, k, #slabs + 1
    end
  end
  local open, settled, hidden = open_columns(layout, free), settler(), 0
  slabs[#slabs + 1] = { A = operator.selection(open, layout.size) }
  local cover = arrays.others(open, layout.size)
  if system.definite then cover = free:take(arrays.where(free, 0, layout.inner)) end
  local sizes = arrays.sqrt(layout:squares "penalty" + layout:squares "equality"):take(cover)
  slabs[#slabs + 1] = { A = operator.selection(cover, layout.size, sizes) }
  local backend = system:backend_for(slabs, nil, layout.dual and "banded")
  ---@param multipliers number[]
  ---@return Factor?
  local function factor_at(multipliers)
    local all, own, least = system:weights(multipliers, backend.stiffness / system.backend.stiffness), {}, math.huge
    for i, k in ipairs(from) do
      own[i], least = all[k], math.min(least, all[k])
    end
    own[#from + 1], own[#from + 2] = 1, least * (system.plan.method == "sparse" and 1e-13 or 1e-26)
    return backend:factor(own)
  end
  local first = not system.definite and factor_at(system.reference)
  if first then hidden = math.floor(first:trace(#slabs) + 0.5) end
  return {
    nullity = #open + hidden,
    settled = settled,
    at = function(multipliers)
      local factor = factor_at(multipliers)
      local logdet = factor and settled(factor) - hidden * math.log(factor.weights[#slabs])
      return logdet, function(k) return assert(factor):trace(place[k]) end
    end,
  }
end

---@param system System
---@return Prior
local function of_rows(system)
  local layout, ranks, total, simple = system.layout, {}, 0, system.definite
  local free = layout:free()
  for k, slab in ipairs(layout.slabs) do
    if system.rows[k].role == "penalty" then ranks[k] = #arrays.where(operator.column_squares(slab.A), 0) end
    total, simple = total + (ranks[k] or 0), simple and not slab.hard
  end
  if not simple or total > layout.size - #free then return by_factoring(system, free) end
  -- Penalties on separate columns: the determinant is a power of each multiplier.
  return {
    nullity = #free,
    settled = function(factor) return factor.logdet end,
    at = function(multipliers)
      local logdet = 0
      for k in ipairs(layout.slabs) do
        logdet = logdet + (ranks[k] and ranks[k] * math.log(multipliers[k]) or 0)
      end
      return logdet, function(k) return ranks[k] end
    end,
  }
end

---A kernel's norm has the rows of an identity, which would also hold the polynomial. It is free, as far as equalities
---do not fix it.
---@param system System
---@param prior Prior
---@return Prior
local function with_polynomial(system, prior)
  local layout, penalty = system.layout, system.backend.penalty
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
      return logdet and logdet - open * math.log(multipliers[penalty]),
        function(k) return share(k) - (k == penalty and open or 0) end
    end,
  }
end

---@param system System
---@return Prior
return function(system)
  local prior = of_rows(system)
  return system.layout.dual and with_polynomial(system, prior) or prior
end
