-- Chooses what a space has besides its coefficients: its kernel, a width, the axes' scales. Where the sites are many, a
-- pilot sample of them does nearly all the trials.
local Excerpt = require "tuning.excerpt"
local Gaps = require "tuning.gaps"
local Trials = require "tuning.trials"
local copy = require "base.copy"
local multipliers = require "tuning.multipliers"

local parameters = {}

-- The sites of the pilot that tunes each kernel of a choice, and of the one that tunes the kernel that is used. A trial
-- on them takes about 15 and 60 ms.
local FOR_CHOICE, PILOT = 600, 1100

-- The sites up to which every trial sees them all, and up to which the pilot's result is always followed up on them.
local FEW, FOLLOWED = 1500, 5000

-- A fit with fewer degrees of freedom than this share of its sites averages many of them, and so sees what a pilot
-- cannot. Its trials are cheap, too.
local AVERAGING = 0.1

-- A kernel takes the place of an earlier, simpler one if its squared errors are less by this share. Other holes in the
-- same data move them by about as much.
local CLEARLY = 0.02

---@param task Task
---@return Task under a rule whose scores compare across kernels, as likelihoods with other polynomials do not
local function comparing(task) return task.rule.name == "reml" and task:by "gcv" or task end

---What scores a kernel by the gaps in an excerpt.
---@param excerpt Excerpt
---@return fun(options: table): number
local function by_gaps(excerpt)
  local pilot, gaps = excerpt:pilot(FOR_CHOICE), nil
  return function(options)
    local best = Trials.new(pilot, excerpt.task, pilot:with_options(pilot:first_setting(1), 1, options)):search(true)
    if best.score == math.huge then return math.huge end
    local basis = pilot:bind(best.setting)[1] --[[@as RbfBasis]]
    basis = basis.new(basis.kernel, excerpt.basis.centers, basis.frame, basis.polynomial)
    gaps = gaps or Gaps.new(basis.points, excerpt:merged())
    return gaps:score(basis, best.multipliers[2])
  end
end

---The setting with the best of one function's candidates.
---@param session Session
---@param task Task
---@param setting Setting
---@param j integer
---@param excerpt? Excerpt
---@return Setting
local function with_kernel(session, task, setting, j, excerpt)
  ---@param options table
  ---@return number
  local function by_rule(options)
    local best = Trials.new(session, comparing(task), session:with_options(setting, j, options)):search(true)
    return best.score / #session.problem.terms[session:model(best.setting, task).main].b
  end
  local score, candidates = excerpt and by_gaps(excerpt) or by_rule, assert(session.tunables[j].candidates)
  local best, least = candidates[1], math.huge
  for _, options in ipairs(candidates) do
    local own = score(options)
    if own < least - CLEARLY then
      best, least = options, own
    end
  end
  return session:with_options(setting, j, best)
end

---The choice on all the sites, from a pilot's.
---@param session Session
---@param task Task
---@param setting Setting
---@param excerpt Excerpt
---@return Choice
local function from_pilot(session, task, setting, excerpt)
  local j, pilot = excerpt.place, excerpt:pilot(PILOT)
  local start = pilot:with_options(pilot:first_setting(1), 1, session:options(setting, j))
  local found = Trials.new(pilot, excerpt.task, start):search()
  local trials = Trials.new(session, task, setting)
  local values = copy(setting.parameters, { [j] = found.setting.parameters[1] })
  local n = excerpt.basis.centers.rows
  trials:try(values)
  if n <= FOLLOWED or trials.best.score == math.huge or trials.edf() < AVERAGING * n then trials:follow(values, j) end
  return trials:finished(task)
end

---@param session Session
---@param task Task
---@param setting Setting
---@return Choice
function parameters.choose(session, task, setting)
  local excerpts, tuned = {}, {}
  for j in ipairs(session.uses) do
    if session.tunables[j] and session.tunables[j].candidates then
      excerpts[j] = Excerpt.of(session, task, setting, j)
      setting = with_kernel(session, task, setting, j, excerpts[j])
    end
    tuned[#tuned + 1] = session:tunable(setting, j) and j or nil
  end
  if #tuned == 0 then return copy(multipliers(session:viewed(setting, task), task), { setting = setting }) end
  local j = tuned[1]
  local alone = #tuned == 1 and session.uses[j].sites.rows > FEW
  local excerpt = alone and (excerpts[j] or Excerpt.of(session, task, setting, j))
  if excerpt and excerpt.basis.centers.rows > FEW then return from_pilot(session, task, setting, excerpt) end
  local trials = Trials.new(session, task, setting)
  trials:search()
  return trials:finished(task)
end

return parameters
