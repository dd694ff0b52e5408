-- A smooth convex loss that the user wrote, as its value, slope and curvature.
local Smooth = require "losses.atoms.smooth"
local arrays = require "linalg.arrays"
local check = require "base.check"
local losses = require "losses.loss"
local working = require "losses.working"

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
---@return Loss
return function(options)
  local names, loss = { "value", "slope", "curvature" }, {}
  options = check.options("loss.custom", options, names, true)
  for i, name in ipairs(names) do
    local fn = options[name] or options[i]
    if type(fn) ~= "function" then
      check.fail("loss.custom: %s must be a function of an array, not %s", name, check.describe(fn))
    end
    loss[name] = guarded(fn, name)
  end
  ---@param r Array
  ---@return Array
  local function slope(r) return loss.slope(r, true) end
  return losses.summed({
    kind = "custom",
    key = tostring(loss),
    partial = true,
    atoms = function(scale) return { Smooth.new(scale, loss) } end,
    steepness = function(size) return math.abs(arrays.diff(loss.slope(arrays.array { -size, size }))[1]) / 2 end,
    verify = function(r, spread) verify_slope(loss, r, spread) end,
    working = function(facts) return working.smooth(facts, slope) end,
  }, loss.value)
end
