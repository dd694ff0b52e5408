-- Chooses the correlation of a loss's noise by REML, with every open lambda at its best for each trial. Other rules
-- score the whitened rows, which change with the correlation, so they cannot compare two of them.
--
-- A rough curve in independent noise and a smooth one in correlated noise may each be a local best. So the whole range
-- is scanned, on the bases that the first of those needs. On many rows those are dear, so the smooth curve is tried
-- first, and stands if it leaves white noise: a rough one then has nothing to explain.
local Fit = require "solvers.fit"
local Session = require "tuning.session"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local evidence = require "tuning.evidence"
local progress = require "base.progress"
local resolution = require "tuning.resolution"
local samples = require "base.samples"
local squared = require "losses.squared"

local correlation = {}

-- The search is over t = atanh rho. Its scan has this step, and reaches at least that far: 0.98. Its end is 0.9999.
local STEP, SCANNED, FARTHEST = 0.8, 2.4, 4.9

-- The accuracy in t, whose standard error is about 1 / sqrt(n).
local TOLERANCE = 2e-3

-- The rows from which the smooth curve is tried first; the step about its estimate of t, a few standard errors; and the
-- most estimates.
local MANY, NEAR, MOST_ESTIMATES = 5000, 0.03, 4

-- A change in t that the bases can follow as they are.
local SAME_BASES = 0.2

-- Noise is white if Box and Pierce's statistic from the second lag to this one is below that, which chance exceeds
-- once in 1,000.
local LAGS, WHITE = 10, 27.9

-- A glance starts at a correlation too weak to roughen a fit much, and has this accuracy.
local FIRST_GLANCE, ROUGHLY = 0.3, 0.1

---@param t number
---@return number
local function rho_at(t) return 1 - 2 / (math.exp(2 * t) + 1) end

---The task that REML can do on a problem. Inequalities and other losses are left out, and a regularizer with kinks
---stands as the squares of its rows, under a lambda of its own.
---@param session Session
---@param stand_ins table<integer, Auto> by term, those lambdas, which are the same in every trial
---@return Task
local function task_for(session, stand_ins)
  local problem = session.problem
  local task = session:task():by "reml"
  if session.quadratic then return task end
  ---@param term Term
  ---@param k integer
  ---@return Term?
  local function plain(term, k)
    local bounded = problem.bound and term.auto == problem.bound
    if term.loss.quadratic and not bounded then return term end
    if term.role ~= "penalty" then return nil end
    stand_ins[k] = stand_ins[k] or {}
    return term:with { loss = squared.new(), labels = false, image = false, auto = stand_ins[k] }
  end
  local autos, seen = {}, {}
  for k, term in ipairs(problem.terms) do
    local auto = (plain(term, k) or {}).auto
    if auto and not seen[auto] then
      seen[auto] = true
      autos[#autos + 1] = auto
    end
  end
  ---@param model Model
  ---@return Model
  local function view(model)
    return model:keep(plain, function() return Fit.squares_on(model:edited(plain), {}) end)
  end
  return task:with { autos = autos, view = view, smooth = true }
end

---REML's least score at each correlation, on the bases that the first needs.
---@param problem_at fun(rho: number): Problem
---@param coarse? boolean to keep the first bases, whatever it needs
---@return fun(t: number): Sample, Choice
local function sampler(problem_at, coarse)
  local stand_ins = {}
  local setting, values
  return function(t)
    local _ <close> = progress.start "choosing the correlation"
    local session = Session.new(problem_at(rho_at(t)))
    local task = task_for(session, stand_ins):with { trial = true }
    local choose = (setting or coarse) and resolution.choose or resolution.settle
    local choice = choose(session, task, setting or session:first_setting(1), values)
    local exact = not setting
      and choice.score < math.huge
      and evidence.exact(assert(choice.model:fit(choice.multipliers)))
    setting = choice.setting
    values = choice.values
    return { t = t, score = choice.score, perfect = exact }, choice
  end
end

---The autocorrelations of what a choice leaves of the main loss's whitened rows.
---@param choice Choice
---@return Array?
local function leftover(choice)
  local model = choice.model
  local term = model.terms[model.main]
  if not term.raw or choice.score == math.huge then return nil end
  local r = arrays.sqrt(term.weights) * assert(model:fit(choice.multipliers)):residual(model.main)
  local lagged, n = arrays.zeros(LAGS), #r
  r = r:take(arrays.order(term.raw.series.places))
  for lag = 1, math.min(LAGS, n - 1) do
    lagged[lag] = arrays.rows(r, 0, n - lag):dot(arrays.rows(r, lag, n - lag)) / r:dot(r)
  end
  return not arrays.flaws(lagged) and lagged or nil
end

---The best t beside a smooth curve, if that leaves white noise.
---@param problem_at fun(rho: number): Problem
---@param rows integer
---@return number?
local function beside_smooth(problem_at, rows)
  local lagged = leftover(select(2, sampler(problem_at, true)(0)))
  local t = lagged and math.log((1 + lagged[1]) / (1 - lagged[1])) / 2
  local sample, settled_at = sampler(problem_at), t
  for _ = 1, MOST_ESTIMATES do
    if not (t and math.abs(t) + STEP < FARTHEST) then return nil end
    if math.abs(t - settled_at) > SAME_BASES then
      sample = sampler(problem_at)
      settled_at = t
    end
    local middle, choice = sample(t)
    lagged = not middle.perfect and leftover(choice) or nil
    local vertex = lagged and samples.vertex(sample(t - NEAR), middle, (sample(t + NEAR)))
    if vertex and math.abs(vertex - t) < NEAR then
      -- The first lag is what the step to the vertex takes out.
      local later = arrays.rows(assert(lagged), 1, LAGS - 1)
      return rows * arrays.squares(later) < WHITE and vertex or nil
    end
    t = vertex
  end
  return nil
end

---@param problem_at fun(rho: number): Problem
---@return number rho, boolean whether it is at an end of its range
function correlation.choose(problem_at)
  local terms = problem_at(0).terms
  local rows = #terms[Term.main(terms)].b
  local quick = rows >= MANY and beside_smooth(problem_at, rows)
  if quick then return rho_at(quick), false end
  local sample = sampler(problem_at)
  local list = {}
  for i = 0, math.floor(SCANNED / STEP + 0.5) do
    list[i + 1] = sample(i * STEP)
  end
  local lowest = list[samples.best(list)].score
  -- Data that are fitted exactly, or too few to score, say nothing of it.
  if list[1].perfect or lowest == math.huge or math.abs(list[1].score - list[#list].score) < samples.SAME then
    return 0, false
  end
  while samples.best(list) == #list and list[#list].t + STEP < FARTHEST do
    list[#list + 1] = sample(list[#list].t + STEP)
  end
  while samples.best(list) == 1 and list[1].t - STEP > -FARTHEST do
    table.insert(list, 1, (sample(list[1].t - STEP)))
  end
  local best = samples.lowest(list, sample, TOLERANCE)
  return rho_at(best.t), math.abs(best.t) + STEP > FARTHEST
end

---A rough look at whether the noise is positively correlated, which goes on only while the score falls.
---@param problem_at fun(rho: number): Problem
---@return number rho, number by how much REML's score is less there than at 0
function correlation.glance(problem_at)
  local sample = sampler(problem_at)
  local list = { sample(0), (sample(FIRST_GLANCE)) }
  while samples.best(list) == #list and list[#list].t < SCANNED do
    list[#list + 1] = sample(list[#list].t + STEP)
  end
  local best = samples.lowest(list, sample, ROUGHLY)
  return rho_at(best.t), list[1].score - best.score
end

return correlation
