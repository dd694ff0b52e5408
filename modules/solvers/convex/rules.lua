-- The rules that choose one lambda of a convex problem, along t = log lambda.
local Model = require "solvers.convex.model"
local Walk = require "solvers.convex.walk"
local arrays = require "linalg.arrays"
local certificate = require "solvers.convex.certificate"
local check = require "base.check"
local noise = require "solvers.noise"
local search = require "solvers.search"

---A model along one lambda.
---@class Track
---@field model ConvexModel
---@field solve fun(model: ConvexModel, t: number, tolerance: number, rough?: boolean): Result
---@field usable fun(result: Result): boolean whether such an answer could be returned
---@field multipliers fun(t: number): number[] with the main loss's as 1
---@field weighs boolean[] by group, whether this lambda raises it
---@field near? boolean whether t = 0, where every search starts, is known to be close
---@field rows integer
---@field worst? number the loss of residuals as large as the data's spread
---@field small boolean whether solves are so cheap that the search can be thorough
---@field folds table<integer, table[]> models without each fold, by the number of folds
---@field sigma fun(): number a robust estimate of the noise

---@alias HeldOut { r: Array, weights?: Array }
---@alias Pick { t: number, score: number, limit?: string, walk?: Walk }

local rules = {}

-- A held-out loss hardly feels the last digits of a fit.
local ROUGH = 1e-4

-- From this many rows on, a part of the folds holds enough of them to judge by.
local MANY_ROWS = 500

---A loss that is no sum, or is infinite for large errors, judges held-out rows by their squares.
---@param group ConvexGroup
---@param r Array
---@return number
local function held_loss(group, r)
  local g = group.g
  return g.atoms and g.kind ~= "log_barrier" and g.value(r, group.weights) or arrays.squares(r, group.weights)
end

---The regularizers that this lambda weighs, as 0 if they are only rounding; and whether they are so far above any
---loss that it no longer counts.
---@param track Track
---@param model ConvexModel
---@param result Result
---@param t number
---@return number, boolean
local function penalty_of(track, model, result, t)
  local total, multipliers = 0, track.multipliers(0)
  if not track.worst then
    track.worst = 0
    for k, group in ipairs(track.model.written) do
      local own = group.role == "loss" and held_loss(group, noise.spread(group.b) * arrays.ones(#group.b))
      track.worst = track.worst + (own and own * 0 == 0 and multipliers[k] * math.abs(own) or 0)
    end
  end
  for k, weighs in ipairs(track.weighs) do
    total = total + (weighs and multipliers[k] * model:value(k, result) or 0)
  end
  return total > 1e-22 * track.worst and total or 0, total * math.exp(t) > 100 * track.worst
end

---@param track Track
---@param folds integer
---@param fold integer
---@param t number
---@return { loss: number, penalty: number, crushed: boolean, held: table<integer, HeldOut> }
local function held_out(track, folds, fold, t)
  track.folds[folds] = track.folds[folds] or {}
  local known = track.folds[folds]
  known[fold] = known[fold] or { track.model:without(fold, folds) }
  local model, held = known[fold][1], known[fold][2]
  local result, multipliers = track.solve(model, t, track.small and ROUGH / 100 or ROUGH, true), track.multipliers(t)
  local loss, errors = 0, {}
  for k in ipairs(model.groups) do
    if held[k] then
      errors[k] = { r = Model.residual(held[k], result.z), weights = held[k].weights }
      loss = loss + multipliers[k] * held_loss(held[k], errors[k].r)
    end
  end
  local usable = track.usable(result) and result.verdict.gap < 0.1 and loss == loss
  local penalty, crushed = penalty_of(track, model, result, t)
  return { loss = usable and loss or math.huge, penalty = penalty, crushed = crushed, held = errors }
end

---A walk on the held-out loss of the first `count` folds. Fits that `done` already has are not made again.
---@param track Track
---@param folds integer
---@param count integer
---@param done table<string, table>
---@return Walk
local function validating(track, folds, count, done)
  local floor = 1e-300
  for _, group in ipairs(track.model.groups) do
    local own = group.role == "loss" and held_loss(group, 1e-7 * (group.b - group.b:mean()) + 1e-13 * group.b)
    floor = floor + (own and math.abs(own) or 0)
  end
  return Walk.new(function(t)
    local sample = { t = t, penalty = 0, losses = arrays.zeros(count), parts = {} }
    for fold = 1, count do
      local key = ("%d %.8f"):format(fold, t)
      done[key] = done[key] or held_out(track, folds, fold, t)
      sample.losses[fold], sample.parts[fold] = done[key].loss, done[key].held
      sample.penalty, sample.crushed = sample.penalty + done[key].penalty, sample.crushed or done[key].crushed
    end
    sample.score = track.rows * count / folds * math.log(math.abs(sample.losses:sum()) + floor)
    sample.perfect = math.abs(sample.losses:sum()) < floor / 100
    return sample
  end)
end

---@param walk Walk
---@param t? number
---@return Pick
local function pick(walk, t)
  local best = walk:best()
  return { t = t or best.t, score = best.score, limit = walk:limit(), walk = walk }
end

---The walk of a first look: on five folds, or on two of them if there are many rows.
---@param track Track
---@return Walk
local function glancing(track)
  local folds = math.min(5, track.rows)
  return validating(track, folds, track.rows < MANY_ROWS and folds or 2, {})
end

---The score that `scout` would give to t = 0.
---@param track Track
---@return number
function rules.score(track) return glancing(track):at(0).score end

---Cross-validation in long strides. `held` gives a group's held-out errors at the best of them.
---@param track Track
---@param closely? boolean whether the score is to be compared with others
---@return Pick|{ held: fun(k: integer): HeldOut }
function rules.scout(track, closely)
  local walk = glancing(track)
  walk:bracket(2, 4)
  walk:subdivide(closely and 1 or 0)
  ---@param k integer
  ---@return HeldOut
  local function held(k)
    local errors, weights = {}, {}
    for _, part in ipairs(walk:best().parts) do
      errors[#errors + 1], weights[#weights + 1] = part[k] and part[k].r, part[k] and part[k].weights
    end
    return { r = arrays.stack(errors), weights = weights[1] and arrays.stack(weights) }
  end
  return { t = walk:vertex(), score = walk:best().score, limit = walk:limit(), held = held }
end

---On a large problem two folds find the neighbourhood, and the others only look closely. A quick search leaves some
---out where the rows are plenty.
---@param track Track
---@param rule { folds: integer, one_se?: boolean, quick?: boolean, sampled?: boolean }
---@return Pick
function rules.cv(track, rule)
  local done, folds, start = {}, rule.folds, 0
  if not (track.small or track.near) then
    local scout = validating(track, folds, 2, done)
    scout:bracket(2, 4)
    start = scout:best().t
  end
  local count = rule.sampled and track.rows >= 10 * MANY_ROWS and 3 or folds
  local walk = validating(track, folds, count, done)
  walk:bracket(1, track.small and (track.near and 4 or 15) or 1, start)
  walk:subdivide(rule.quick and 0 or 2)
  local t = walk:vertex()
  if rule.one_se then
    local best = walk:best()
    local margin = track.rows * math.log(1 + best.losses:std() * math.sqrt(folds) / best.losses:sum())
    walk:extend(1, 0.25, margin)
    for _ = 1, 4 do
      local place = #walk.samples
      while walk.samples[place].score > best.score + margin do
        place = place - 1
      end
      t = walk.samples[place].t
      if walk.samples[place + 1] then walk:at((t + walk.samples[place + 1].t) / 2) end
    end
  end
  return pick(walk, t)
end

---@param track Track
---@return Pick
function rules.loo(track)
  if track.rows > 1000 then
    check.fail(
      '%s: "loo" refits this problem once for each row, which is limited to 1000 rows; use "cv"',
      track.model.problem.who
    )
  end
  return rules.cv(track, { folds = track.rows, quick = true })
end

---A walk on fits to all the data.
---@param track Track
---@param score fun(rss: number, edf: (fun(): number), loss: number): number
---@return Walk
local function fitting(track, score)
  local model = track.model
  return Walk.new(function(t)
    local result, multipliers, rss, loss = track.solve(model, t, model.problem.tolerance), track.multipliers(t), 0, 0
    for k, group in ipairs(model.groups) do
      if group.role == "loss" then
        rss, loss =
          rss + multipliers[k] * arrays.squares(result.residuals[k], group.weights),
          loss + multipliers[k] * model:value(k, result)
      end
    end
    local sound = track.usable(result) and certificate.shortfall(result.verdict, model.problem.tolerance) <= 1
    local value = sound and score(rss, result.edf, loss)
    local penalty, crushed = penalty_of(track, model, result, t)
    return { t = t, score = value == value and value or math.huge, loss = loss, penalty = penalty, crushed = crushed }
  end)
end

---Degrees of freedom jump, so such a score has teeth: it is scanned finely, and not interpolated.
---@param track Track
---@param score fun(rss: number, edf: fun(): number): number
---@return Pick
local function jagged(track, score)
  local walk = fitting(track, score)
  walk:bracket(track.small and 0.3 or 1.5, track.small and 200 or 30)
  walk:subdivide(track.small and 6 or 3)
  return pick(walk)
end

---@param track Track
---@return Pick
function rules.gcv(track)
  local n = track.rows
  return jagged(
    track,
    function(rss, edf) return n - edf() > 0.5 and n * math.log((rss + 1e-300) / (n - edf()) ^ 2) or math.huge end
  )
end

---@param track Track
---@return Pick
function rules.bic(track)
  local variance = track.sigma() ^ 2
  return jagged(track, function(rss, edf) return rss / variance + edf() * math.log(track.rows) end)
end

---Stein's unbiased estimate of the risk, or Mallows' Cp.
---@param track Track
---@return Pick
function rules.sure(track)
  local variance = track.sigma() ^ 2
  return jagged(track, function(rss, edf) return rss / variance + 2 * edf() end)
end

---Where a score that rises with lambda crosses zero, or the end that comes nearest.
---@param walk Walk
---@return Pick
local function crossing(walk)
  local last = walk:at(0)
  local way = last.score < 0 and 1 or -1
  for _ = 1, 25 do
    local new = walk:at(last.t + 2.5 * way)
    if new.score * last.score <= 0 then
      search.root(function(t) return walk:at(t) end, last, new, 25)
      local best = new
      for _, sample in ipairs(walk.samples) do
        best = math.abs(sample.score) < math.abs(best.score) and sample or best
      end
      return { t = best.t, score = best.score }
    end
    local ended = way == 1 and new.penalty <= last.penalty / 3
      or way == -1 and new.penalty > 0 and new.penalty <= 1.01 * last.penalty
    if ended and math.abs(new.score - last.score) < 1e-6 then break end
    last = new
  end
  return { t = last.t, score = last.score, limit = way == 1 and "upper" or "lower" }
end

---@param track Track
---@param rule Auto
---@return Pick
function rules.discrepancy(track, rule)
  local goal = track.rows * rule.sigma ^ 2
  return crossing(fitting(track, function(rss) return math.log(rss / goal + 1e-6) end))
end

---@param track Track
---@param rule Auto
---@return Pick
function rules.edf(track, rule)
  local found = crossing(fitting(track, function(_, edf)
    local own = edf()
    return math.abs(own - rule.edf) < 1e-3 and 0 or math.log((rule.edf + 1) / (own + 1))
  end))
  -- Within the range the degrees of freedom may jump over the goal; the nearest then serves.
  local nearest = (rule.edf + 1) / math.exp(found.score) - 1
  if found.limit and math.abs(nearest - rule.edf) > 0.5 then
    local sentence = "%s: no lambda gives %g degrees of freedom; the nearest is %.4g"
    check.fail(sentence, track.model.problem.who, rule.edf, nearest)
  end
  return found
end

---A walk over the whole range in which the fit changes.
---@param track Track
---@return Walk
local function survey(track)
  local worst = 0
  local walk = fitting(track, function(_, _, loss)
    worst = math.max(worst, loss)
    return 100 * math.log(math.abs(loss) + 1e-3 * worst + 1e-300)
  end)
  walk:bracket(1.5, math.huge)
  return walk
end

---That range, without the ends in which the fit hardly moves.
---@param track Track
---@return number low, number high
function rules.range(track)
  local walk = survey(track)
  local low, high = walk:range(1e-3)
  for _, back in ipairs { 0.75, 0.375, 0.1875, 0.09375 } do
    walk:at(high - back)
    low, high = walk:range(1e-3)
  end
  return low, high
end

---The stretch in which the L turns from its steep leg to its flat one: where its slope, which is the loss over the
---weighted regularizer, falls most. With kinks there are small corners too, most where the fit nearly interpolates.
---@param points { slope: number }[]
---@return integer first, integer last
local function turn_of(points)
  local first, last, most, steepest = 1, 0, 1, 1
  for i, point in ipairs(points) do
    steepest = point.slope > points[steepest].slope and i or steepest
    local fall = points[steepest].slope / point.slope
    if points[steepest].slope > 2 and fall > most then
      first, last, most = steepest, i, fall
    end
  end
  return first, last
end

---The sharpest bend of log loss against log regularizer, by the circle through three points some way apart.
---@param track Track
---@return Pick
function rules.lcurve(track)
  local walk = survey(track)
  local low, high = walk:range(1e-6)
  local points = {}
  for t = low, high, 0.375 do
    local sample = walk:at(t)
    local point, last = { t = t, x = math.log(sample.loss), y = math.log(sample.penalty) }, points[#points]
    local apart = not last or math.abs(point.x - last.x) + math.abs(point.y - last.y) > 0.05
    point.slope = math.exp(point.x - point.y - t)
    points[#points + 1] = (point.x + point.y + sample.score) * 0 == 0 and apart and point or nil
  end
  local best, first, last = { t = low, score = 0, limit = "lower" }, turn_of(points)
  for i = math.max(first, 2), math.min(last, #points - 1) do
    local a, b, c = points[i - 1], points[i], points[i + 1]
    local sides = math.sqrt(
      ((b.x - a.x) ^ 2 + (b.y - a.y) ^ 2) * ((c.x - b.x) ^ 2 + (c.y - b.y) ^ 2) * ((c.x - a.x) ^ 2 + (c.y - a.y) ^ 2)
    )
    local bend = 2 * ((b.x - a.x) * (c.y - b.y) - (b.y - a.y) * (c.x - b.x)) / sides
    if -bend < best.score then best = { t = b.t, score = -bend } end
  end
  return best
end

return rules
