-- The convex functions of a residual, by name. Each entry makes, from its parameters, a Convex: its value on plain
-- numbers, and its atoms for the interior-point method.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@class Convex
---@field kind string
---@field key? string equal for two that may share a group
---@field parameter? number the one that is printed
---@field quadratic? boolean
---@field open? boolean whether its parameter is still to be estimated
---@field value fun(r: Array, weights?: Array, labels?: Array): number
---@field atoms? fun(scale: Array): ConvexAtom[] whose sum it is, where each row is multiplied by its scale
---@field verify? fun(r: Array, spread: number) raises unless a user's slope is the derivative of their value there
---@field slope fun(size: number, rows: integer): number about how steep it is at residuals of that size

local catalog = {}

---@param scale Array
---@param fields table
---@return ConvexAtom
local function box(scale, fields) return require("losses.atoms.box").new(scale, fields) end

local positive_part = arrays.positive_part

---@param kind string
---@param parameter? number
---@param g fun(r: Array): Array
---@param atoms fun(scale: Array): ConvexAtom[]
---@param slope? fun(size: number): number
---@return Convex
local function summed(kind, parameter, g, atoms, slope)
  return {
    kind = kind,
    key = ("%s %a"):format(kind, parameter or 0),
    parameter = parameter,
    value = function(r, weights) return weights and weights:dot(g(r)) or g(r):sum() end,
    atoms = atoms,
    slope = slope or function() return 1 end,
  }
end

---@return Convex
function catalog.squared()
  local self = summed(
    "squared",
    nil,
    arrays.abs,
    function(scale) return { box(scale, { q = 0.5 }) } end,
    function(size) return 2 * size end
  )
  self.quadratic, self.value = true, function(r, weights) return arrays.squares(r, weights) end
  return self
end

---@return Convex
function catalog.absolute()
  return summed("absolute", nil, arrays.abs, function(scale) return { box(scale, { low = -1, high = 1 }) } end)
end

---@param p number
---@return Convex
function catalog.lp(p)
  if check.finite("loss.lp", "p", p) < 1 then
    check.fail("loss.lp: p must be at least 1 for the loss to be convex, and it is %g", p)
  end
  if p == 1 or p == 2 then return p == 1 and catalog.absolute() or catalog.squared() end
  local loss = {
    value = function(r) return arrays.abs(r) ^ p end,
    slope = function(r) return p * arrays.sign(r) * arrays.abs(r) ^ (p - 1) end,
    curvature = function(r) return p * (p - 1) * arrays.abs(r) ^ (p - 2) end,
  }
  return summed("lp", p, loss.value, function(scale)
    local power = box(scale, { low = -1, high = 1, power = p })
    return { p < 2 and power or require("losses.atoms.smooth").new(scale, loss, power) }
  end, function(size) return p * size ^ (p - 1) end)
end

---@param eps number
---@return Convex
function catalog.insensitive(eps)
  if check.finite("loss.insensitive", "eps", eps) < 0 then
    check.fail("loss.insensitive: eps cannot be negative, and it is %g", eps)
  end
  if eps == 0 then return catalog.absolute() end
  return summed(
    "insensitive",
    eps,
    function(r) return positive_part(arrays.abs(r) - eps) end,
    function(scale)
      return { box(scale, { low = 0, high = 1, shift = eps }), box(scale, { low = -1, high = 0, shift = -eps }) }
    end
  )
end

---@param delta? number nil leaves it to be estimated
---@return Convex
function catalog.huber(delta)
  if delta == nil then return { kind = "huber", key = "huber", open = true } end
  check.positive("loss.huber", "delta", delta)
  return summed(
    "huber",
    delta,
    function(r)
      local size = arrays.abs(r)
      local beyond = arrays.sign(positive_part(size - delta))
      return beyond * delta * (2 * size - delta) + ((1 - beyond) * r) ^ 2
    end,
    function(scale) return { box(scale, { low = -2 * delta, high = 2 * delta, q = 0.5 }) } end,
    function(size) return 2 * math.min(size, delta) end
  )
end

---@param a number
---@return Convex
function catalog.log_barrier(a)
  check.positive("loss.log_barrier", "a", a)
  local self = summed(
    "log_barrier",
    a,
    arrays.abs,
    function(scale)
      return {
        box(scale, { low = 0, shift = a, barrier = a * a }),
        box(scale, { high = 0, shift = -a, barrier = a * a }),
      }
    end,
    function(size) return 2 * math.min(size, a) end
  )
  function self.value(r, weights)
    if arrays.largest(r) >= a then return math.huge end
    -- log(1 - u) as u log(w) / (1 - w) for the rounded w = 1 - u keeps the digits of a small u.
    local u = (r / a) ^ 2
    local w = 1 - u
    local ratio = (1 - arrays.sign(1 - w)) - arrays.log(w) * arrays.reciprocal(1 - w)
    return a * a * (u * ratio):dot(weights or arrays.ones(#r))
  end
  return self
end

---Of r = fitted - y.
---@param tau number
---@return Convex
function catalog.quantile(tau)
  if check.finite("loss.quantile", "tau", tau) <= 0 or tau >= 1 then
    check.fail("loss.quantile: tau must lie between 0 and 1, not %g", tau)
  end
  return summed(
    "quantile",
    tau,
    function(r) return (1 - tau) * positive_part(r) + tau * positive_part(-r) end,
    function(scale) return { box(scale, { low = -tau, high = 1 - tau }) } end,
    function() return math.sqrt(tau * (1 - tau)) end
  )
end

---The sum of the Euclidean norms of the rows that share a label; without labels, one norm.
---@return Convex
function catalog.norm()
  return {
    kind = "cone",
    slope = function(_, rows) return 1 / math.sqrt(rows) end,
    value = function(r, weights, labels)
      if weights then r = r * arrays.sqrt(weights) end
      if not labels then return r:norm() end
      local owner, first = arrays.distinct(labels)
      return arrays.sqrt(arrays.accumulate(r * r, owner, #first)):sum()
    end,
  }
end

---@return Convex
function catalog.max()
  return {
    kind = "max",
    slope = function(_, rows) return 1 / math.sqrt(rows) end,
    value = function(r, weights) return arrays.largest(weights and weights * r or r) end,
  }
end

---The user's function, checked. A trial step may leave its domain.
---@param fn function
---@param name string
---@return fun(r: Array, trial?: boolean): Array
local function guarded(fn, name)
  return function(r, trial)
    local result = fn(r:copy())
    if type(result) == "number" then result = result * arrays.ones(#r) end
    if not (arrays.is_array(result) or type(result) == "table") or #result ~= #r then
      check.fail("loss.custom: %s must return one number for each of the %d residuals that it is given", name, #r)
    end
    result = arrays.flat(arrays.array(result))
    if name ~= "value" and arrays.flaws(result) and not (trial or arrays.flaws(r)) then
      check.fail("loss.custom: %s is not finite at a residual between %g and %g", name, r:min(), r:max())
    elseif name == "curvature" and #r > 0 and result:min() < -1e-12 * arrays.largest(result) then
      check.fail(
        "loss.custom: the curvature is negative (%g) at some residual, so the loss is not convex",
        result:min()
      )
    end
    return result
  end
end

---The certificate trusts the slope. That of a convex function lies between those of its chords on either side.
---@param loss table<string, fun(r: Array, trial?: boolean): Array>
---@param r Array
---@param spread number of the data; it keeps the chords clear of the value's rounding
local function verify_slope(loss, r, spread)
  if #r == 0 or arrays.flaws(r) then return end
  local h, here, slope = 0.02 * arrays.abs(r):mean() + 2e-4 * spread, loss.value(r), loss.slope(r, true)
  for _, step in ipairs { h, -h } do
    local there = loss.value(r + step)
    local slack = 1e-3 * h * arrays.largest(loss.slope(r + step, true)) + 1e-12 * arrays.largest(here)
    local wrong = arrays.where(here + step * slope - there, slack)
    if #wrong > 0 then
      local i = math.floor(wrong[1])
      local sentence = "loss.custom: slope must be the derivative of a convex value, but at %g it is %g, and value "
        .. "changes at the rate %g"
      check.fail(sentence, r[i], slope[i], (there[i] - here[i]) / step)
    end
  end
end

---@param options table
---@return Convex
function catalog.custom(options)
  local names, loss = { "value", "slope", "curvature" }, {}
  options = check.options("loss.custom", options, names, true)
  for i, name in ipairs(names) do
    local fn = options[name] or options[i]
    if type(fn) ~= "function" then
      check.fail("loss.custom: %s must be a function of an array, not %s", name, check.describe(fn))
    end
    loss[name] = guarded(fn, name)
  end
  local self = summed(
    "custom",
    nil,
    loss.value,
    function(scale) return { require("losses.atoms.smooth").new(scale, loss) } end,
    function(size) return math.abs(arrays.diff(loss.slope(arrays.array { -size, size }))[1]) / 2 end
  )
  self.key, self.verify = tostring(loss), function(r, spread) verify_slope(loss, r, spread) end
  return self
end

---A constraint, as the function that is 0 where it holds.
---@param kind "equals"|"at_most"|"at_least" r against 0
---@return Convex
function catalog.constraint(kind)
  local self = summed(
    kind,
    nil,
    function(r) return 0 * r end,
    function(scale)
      return { box(scale, { low = kind == "at_most" and 0 or nil, high = kind == "at_least" and 0 or nil }) }
    end
  )
  self.quadratic = kind == "equals"
  return self
end

return catalog
