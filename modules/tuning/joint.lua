-- The search for several lambdas together, over t = log lambda.
--
-- The slopes of REML and of GCV along each t are a difference, rise - fall, of two positive terms. Stepping by
-- log(fall / rise) is the method of Fellner and Schall (Wood and Fasiolo, 2017); a secant speeds it up. Unlike a
-- gradient step it keeps moving where the score flattens out. NLopt finishes what that leaves. A rule without slopes
-- moves along one line after another.
local Search = require "tuning.search"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local native = require "solvers.native"

---A place that has been scored.
---@class Visit
---@field t number[]
---@field score number
---@field fit? Fit
---@field rise? Array by axis
---@field fall? Array
---@field pull? number[] log(fall / rise)

local joint = {}

-- How far each t may go from its balance. Further down rounding rules, and further up nothing is left to smooth.
local BELOW, ABOVE = 30, 90

-- A search starts this far above the balance, since most fits are smoother than that.
local SMOOTHER = 3

-- Degrees of freedom that count as none; that are noted as none; and below which a lambda that wants to fall is taken
-- to be on the plateau at the top of its range, however small its slope.
local NEGLIGIBLE, NONE, PLATEAU = 2e-4, 0.02, 0.05

-- The share of a block's coefficients below which a fit may have missed a pattern that the block could follow.
local LITTLE = 0.03

-- The plain step is too short by about this factor. A secant's estimate of it is kept within these bounds.
local GAIN, LEAST_GAIN, MOST_GAIN = 1.3, 0.5, 20

-- The longest steps down and up, which stay within the range over which one term's fit changes.
local MOST_DOWN, MOST_UP = 4, 5

-- The slope, in standard errors of t, at which the search has arrived; the steps that it may take, and their shares.
local ARRIVED, MOST_STEPS, SHARES = 2e-3, 30, { 1, 0.3, 0.05 }

-- The same slope where each step is dear.
local NEARLY = 0.03

-- Scores that count as equal; and the most that NLopt is told of a rise, which keeps its models finite.
local EQUAL, MOST_RISE = 1e-6, 1e6

-- For NLopt: the accuracy in the score with slopes; and in t without them, with its first step.
local SCORE_TOLERANCE, PLACE_TOLERANCE, FIRST_STEP = 1e-6, 1e-2, 0.9

-- Up to this many lambdas, each has a second turn along its line under kinks.
local FEW = 3

---@param search Search
---@param j integer
---@return number, number
local function bounds(search, j)
  local start = search.start[j]
  return math.max(start - BELOW, search.low[j] or -math.huge), math.min(start + ABOVE, search.high[j] or math.huge)
end

---@param search Search
---@param t number[]
---@return Visit
local function visit(search, t)
  local sample, fit = search:sample(t)
  return { t = t, score = sample.score, fit = fit }
end

---@param search Search
---@param here Visit
---@return Array gradient
local function with_slopes(search, here)
  if not here.rise then
    here.rise, here.fall = search.task.rule.slopes(search, here.fit --[[@as DirectFit]], here.t)
    here.pull = arrays.log(arrays.greater(here.fall, arrays.TINY) / arrays.greater(here.rise, arrays.TINY)):totable()
  end
  return here.rise - here.fall
end

---One axis's step, and its slope in standard errors, if a step could still reduce that.
---@param search Search
---@param here Visit
---@param before? Visit
---@param j integer
---@return number step, number slope
local function step_along(search, here, before, j)
  local t, pull, fall, gain = here.t[j], here.pull[j], here.fall[j], GAIN
  if pull > 0 and fall < NEGLIGIBLE then return 0, 0 end
  if before and math.abs(t - before.t[j]) > PLACE_TOLERANCE / 10 then
    gain = 1 / clamp((before.pull[j] - pull) / (t - before.t[j]), 1 / MOST_GAIN, 1 / LEAST_GAIN)
  end
  local low, high = bounds(search, j)
  local step = clamp(t + clamp(gain * pull, -MOST_DOWN, MOST_UP), low, high) - t
  if math.abs(step) < EQUAL then return 0, 0 end
  if pull < -PLATEAU and fall < PLATEAU then return step, 1 end
  return step, math.abs(here.rise[j] - fall) / math.sqrt(math.max(fall, 1))
end

---@param search Search
---@param here Visit
---@return Visit, boolean arrived
local function fixed_point(search, here)
  local before
  for _ = 1, MOST_STEPS do
    with_slopes(search, here)
    local steps, steepest = arrays.zeros(#here.t), 0
    for j in ipairs(here.t) do
      local step, slope = step_along(search, here, before, j)
      steps[j] = step
      steepest = math.max(steepest, slope)
    end
    if steepest < (assert(search.direct):costly() and NEARLY or ARRIVED) then return here, true end
    local new
    for _, share in ipairs(SHARES) do
      new = visit(search, (arrays.array(here.t) + share * steps):totable())
      if new.score <= here.score + EQUAL then break end
    end
    if new.score > here.score + EQUAL then break end
    before, here = here, new
  end
  return here, false
end

---@param search Search
---@param best Visit
---@param sloped boolean
---@return Visit
local function by_nlopt(search, best, sloped)
  local low, high, base = {}, {}, best.score
  for j, t in ipairs(best.t) do
    local least, most = bounds(search, j)
    low[j] = math.min(least, t) - FIRST_STEP
    high[j] = math.max(most, t) + FIRST_STEP
  end
  native.minimize(function(t)
    local new = visit(search, t)
    if new.score < best.score then best = new end
    local gradient = sloped and (new.score < math.huge and with_slopes(search, new) or arrays.zeros(#t))
    return math.min(new.score - base, MOST_RISE), gradient
  end, best.t, low, high, sloped and SCORE_TOLERANCE or PLACE_TOLERANCE, not sloped and FIRST_STEP or nil)
  return best
end

---@param search Search
---@param start number[]
---@return Visit
local function by_slopes(search, start)
  local best, arrived = visit(search, start), false
  if best.score == math.huge then return best end
  if search:separate() then
    best, arrived = fixed_point(search, best)
  end
  return arrived and best or by_nlopt(search, best, true)
end

---@param search Search
---@param t number[]
---@param turns integer
---@param near? boolean
---@return Visit, table<integer, string> limits
local function by_lines(search, t, turns, near)
  local limits, score = {}, nil
  for turn = 1, turns do
    local j = (turn - 1) % #t + 1
    local path = search:along(j, t, near or turn > #t)
    local found = search:choose(path)
    t = Search.point(path, found.t)
    limits[j] = found.limit
    score = found.score
  end
  return { t = t, score = score }, limits
end

---Scans a path for a better place, and searches on from there. REML's score is a misfit, which rises with t, plus a
---determinant, which falls. So between two places it is at least the first's misfit plus the second's determinant, and
---a sample at each far end shows where the scan may stop.
---@param search Search
---@param best Visit
---@param path Path
---@return Visit
local function scanned(search, best, path)
  local line, ends = search:line(path), {}
  local balanced = path.axis and search.start[path.axis] or path.start
  ---@param last Sample
  ---@param way 1|-1
  ---@return boolean
  local function hopeless(last, way)
    ends[way] = ends[way] or line.sample(clamp(balanced + (way == 1 and ABOVE or -BELOW), line.low, line.high))
    local low, high = last, ends[way]
    if way == -1 then
      low, high = high, low
    end
    if math.max(low.score, high.score) == math.huge then return false end
    return low.score - low.determinant + high.determinant > best.score - NONE
  end
  if search:separate() then
    line:scan(search:pace().step, search:pace().margin, hopeless)
  else
    line:scan(search:pace().step, Search.ROUGH.margin) -- along a loss's weight the score rises without end
  end
  local found = line:best()
  if found.score >= best.score - NONE then return best end
  return by_slopes(search, Search.point(path, found.t))
end

---The score is flat where a term has nothing left to smooth, and may dip far from there. So a scan along that term's
---line follows, or along every line where that is cheap.
---@param search Search
---@param best Visit
---@param thorough boolean
---@return Visit
local function past_plateaus(search, best, thorough)
  local cheap = thorough and #best.t <= FEW and not assert(search.direct):costly()
  for j in ipairs(best.t) do
    if best.score == math.huge then break end
    with_slopes(search, best)
    local flat = best.fall[j] < 1
    if flat or cheap then
      local path = search:along(j, best.t)
      if flat then path.start = search.start[j] end
      best = scanned(search, best, path)
    end
  end
  return best
end

---Where two terms hold the same coefficients, as along the axes of a product, lowering either alone frees nothing. So
---if they leave little of the block to the data, they are scanned together from their balance.
---@param search Search
---@param best Visit
---@param block integer
---@return Visit
local function past_shared_plateau(search, best, block)
  if best.score == math.huge then return best end
  with_slopes(search, best)
  local path, falls = { origin = {}, direction = {}, start = 0 }, {}
  for j, raised in ipairs(search.axes) do
    local function on_block(term, k) return raised[k] and term.pieces[1].block == block end
    local holds = Term.find(search.model.terms, on_block)
    path.direction[j] = holds and 1 or 0
    path.origin[j] = holds and search.start[j] or best.t[j]
    falls[#falls + 1] = holds and best.fall[j]
  end
  if #falls < 2 or arrays.array(falls):sum() > math.max(#falls, LITTLE * search.model.blocks[block].size) then
    return best
  end
  return scanned(search, best, path)
end

---Under kinks every sample is a solve. The lambdas move together first, and then one at a time.
---@param search Search
---@param start? number[]
---@return Visit, table<integer, string> limits
local function under_kinks(search, start)
  local count = #search.axes
  local together = { origin = start or search.start, direction = arrays.ones(count):totable(), start = 0 }
  together.near = start ~= nil
  local t = Search.point(together, search:choose(together).t)
  return by_lines(search, t, count <= FEW and 2 * count or count)
end

---Every rule starts from REML's choice, which is the least troubled by local minima.
---@param search Search
---@param start? number[]
---@return Visit, table<integer, string> limits
function joint.choose(search, start)
  if not search.direct then return under_kinks(search, start) end
  local first, rule = {}, search.task.rule
  for j, balanced in ipairs(search.start) do
    first[j] = clamp(start and start[j] or balanced + SMOOTHER, bounds(search, j))
  end
  local likelihood = Search.new(search.model, search.task:by "reml", search.base, search.axes)
  local best = by_slopes(likelihood, first)
  if not search.task.resumed then
    local thorough = not (start and search.task.trial)
    best = past_plateaus(likelihood, best, thorough)
    for block in ipairs(search.model.blocks) do
      best = past_shared_plateau(likelihood, best, block)
    end
  end
  if rule.slopes and rule ~= likelihood.task.rule and search:separate() then
    best = by_slopes(search, best.t)
  elseif rule ~= likelihood.task.rule then
    best = by_lines(search, best.t, #first)
    if best.score < math.huge then best = by_nlopt(search, best, false) end
  end
  local limits, last = {}, visit(likelihood, best.t)
  if last.score < math.huge then with_slopes(likelihood, last) end
  for j, t in ipairs(best.t) do
    if last.fall and search:separate() and last.fall[j] < NONE then
      limits[j] = "upper"
    elseif t <= bounds(search, j) then
      limits[j] = "lower"
    end
  end
  return best, limits
end

return joint
