-- Chooses several lambdas together, over t = log lambda.
--
-- The slopes of REML and of GCV along each t are a difference, rise - fall, of two positive terms. Stepping by
-- log(fall / rise) is the method of Fellner and Schall (Wood and Fasiolo, 2017); a secant speeds it up. Unlike a
-- gradient step it keeps moving where the criterion flattens out. NLopt finishes what that leaves.
local arrays = require "linalg.arrays"
local criteria = require "solvers.criteria"
local native = require "solvers.native"
local progress = require "base.progress"

---@class Landscape
---@field family Family
---@field multipliers fun(t: number[], tilt?: number): number[] with the penalties' times exp(tilt)
---@field signs table<integer, number>[] by lambda, how it enters the logarithm of each group's multiplier
---@field reference number[]
---@field direct boolean whether each lambda only multiplies penalties

local several = {}

local BELOW, ABOVE, NEGLIGIBLE = 30, 90, 2e-4

---@param land Landscape
---@param of fun(k: integer): number, number
---@return Array rise, Array fall
local function by_lambda(land, of)
  local rise, fall, known = arrays.zeros(#land.signs), arrays.zeros(#land.signs), {}
  for j, signs in ipairs(land.signs) do
    for k, sign in ipairs(signs) do
      known[k] = known[k] or sign ~= 0 and { of(k) } or nil
      if sign ~= 0 then
        rise[j], fall[j] = rise[j] + sign * known[k][1], fall[j] + sign * known[k][2]
      end
    end
  end
  return rise, fall
end

local slopes = {}

---@param land Landscape
---@param point Point
---@return Array, Array
function slopes.reml(land, point)
  local family = land.family
  return by_lambda(land, function(k)
    local value, freed = point.share(k)
    return (family.rows - family.nullity) * value / (point.objective + family.rounding), freed
  end)
end

---Mixed derivatives commute: that of RSS or edf along one lambda is that of the penalty's value or trace along
---the loss's multiplier. So one central difference gives the whole gradient.
---@param land Landscape
---@param point Point
---@param t number[]
---@return Array, Array
function slopes.gcv(land, point, t)
  local family, h = land.family, 1e-2
  local up, down = family:at(land.multipliers(t, h)) or point, family:at(land.multipliers(t, -h)) or point
  return by_lambda(land, function(k)
    local value_up, freed_up = up.share(k)
    local value_down, freed_down = down.share(k)
    local rss, edf = (math.exp(h) * value_down - math.exp(-h) * value_up) / (2 * h), (freed_down - freed_up) / (2 * h)
    return family.rows * rss / (point.loss + family.rounding), 2 * family.rows * edf / point.freedom()
  end)
end

---@param land Landscape
---@param name string
---@param t number[]
---@return { t: number[], score: number, point?: Point, rise?: Array, fall?: Array }
local function visit(land, name, t)
  progress.count "choosing lambdas, trial"
  local point = land.family:at(land.multipliers(t))
  local score = point and criteria[name](land.family, point)
  return { t = t, score = score == score and score or math.huge, point = point }
end

---@param land Landscape
---@param name string
---@param here table
---@return Array gradient
local function with_slopes(land, name, here)
  if not here.rise then
    here.rise, here.fall = slopes[name](land, here.point, here.t)
  end
  return here.rise - here.fall
end

---@param land Landscape
---@param here table
---@param before? table
---@return number[] steps, number largest slope that a step could still reduce
local function steps_from(land, here, before)
  local steps, largest = {}, 0
  here.pull = {}
  for j, t in ipairs(here.t) do
    local rise, fall = here.rise[j], here.fall[j]
    local pull, gain = math.log(math.max(fall, 1e-300) / math.max(rise, 1e-300)), 1.3
    if before and math.abs(t - before.t[j]) > 1e-3 then
      gain = 1 / math.min(math.max((before.pull[j] - pull) / (t - before.t[j]), 0.05), 2)
    end
    steps[j], here.pull[j] =
      math.min(math.max(gain * pull, -4, land.reference[j] - BELOW - t), 5, land.reference[j] + ABOVE - t), pull
    if pull > 0 and fall < NEGLIGIBLE then steps[j] = 0 end
    local slope = pull < -0.05 and fall < 0.05 and 1 or math.abs(rise - fall) / math.sqrt(math.max(fall, 1))
    if math.abs(steps[j]) > 1e-9 then largest = math.max(largest, slope) end
  end
  return steps, largest
end

---@param land Landscape
---@param name string
---@param here table
---@return table, boolean settled
local function fixed_point(land, name, here)
  local before
  for _ = 1, 30 do
    with_slopes(land, name, here)
    local steps, largest = steps_from(land, here, before)
    if largest < 2e-3 then return here, true end
    local new
    for _, share in ipairs { 1, 0.3, 0.05 } do
      local t = {}
      for j, step in ipairs(steps) do
        t[j] = here.t[j] + share * step
      end
      new = visit(land, name, t)
      if new.score <= here.score + 1e-6 then break end
    end
    if new.score > here.score + 1e-6 then break end
    before, here = here, new
  end
  return here, false
end

---@param land Landscape
---@param best table
---@param evaluate fun(t: number[]): table, Array?
---@param step? number
---@return table
local function by_nlopt(land, best, evaluate, step)
  local reference, base = arrays.array(land.reference), best.score
  native.minimize(function(t)
    local new, gradient = evaluate(t)
    if new.score < best.score then best = new end
    return math.min(new.score - base, 1e6), gradient
  end, best.t, reference - BELOW - 1, reference + ABOVE + 1, step and 1e-2 or 1e-6, step)
  return best
end

---@param land Landscape
---@param name string
---@param start number[]
---@return table
local function by_slopes(land, name, start)
  local best, settled = visit(land, name, start), false
  if best.score == math.huge then return best end
  if land.direct then
    best, settled = fixed_point(land, name, best)
  end
  return settled and best
    or by_nlopt(land, best, function(t)
      local new = visit(land, name, t)
      return new, new.score < math.huge and with_slopes(land, name, new) or arrays.zeros(#t)
    end)
end

---Without slopes: a look along each lambda, which brings one back from a flat end, and then Powell's method.
---@param land Landscape
---@param start number[]
---@param evaluate fun(t: number[]): table
---@return table
local function by_values(land, start, evaluate)
  local best = evaluate(start)
  for j = 1, #start do
    local from = best.t
    for _, move in ipairs { -12, -9, -6, -3, 3, 9 } do
      local t = { table.unpack(from) }
      t[j] = math.min(math.max(t[j] + move, land.reference[j] - BELOW), land.reference[j] + ABOVE)
      local new = evaluate(t)
      if new.score < best.score - 1e-6 then best = new end
    end
  end
  return best.score < math.huge and by_nlopt(land, best, evaluate, 0.9) or best
end

---Every rule starts from REML's choice, which is the least troubled by local minima.
---@param land Landscape
---@param rule Auto
---@param name string
---@param start? number[]
---@return { t: number[], score: number, limits: table<integer, string> }
function several.choose(land, rule, name, start)
  local first = {}
  for j, t in ipairs(land.reference) do
    first[j] = start and math.min(math.max(start[j], t - BELOW), t + ABOVE) or t + 3
  end
  local best = by_slopes(land, "reml", first)
  if name == "gcv" and land.direct then
    best = by_slopes(land, name, best.t)
  elseif name == "cv" then
    best = by_values(
      land,
      best.t,
      function(t)
        return {
          t = t,
          score = criteria.held_out(land.family, land.family:held_out(rule.folds, { land.multipliers(t) })),
        }
      end
    )
  elseif name ~= "reml" then
    best = by_values(land, best.t, function(t) return visit(land, name, t) end)
  end
  local limits, point = {}, best.point or land.family:at(land.multipliers(best.t))
  local freed = name == "reml" and best.fall or point and select(2, slopes.reml(land, point))
  for j, t in ipairs(best.t) do
    limits[j] = freed and land.direct and freed[j] < 0.02 and "upper"
      or t <= land.reference[j] - BELOW and "lower"
      or nil
  end
  return { t = best.t, score = best.score, limits = limits }
end

return several
