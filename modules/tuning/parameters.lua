-- Chooses what a space has besides its coefficients: its kernel, a width, the axes' scales. Where the sites are many, a
-- pilot sample of them does nearly all the trials.
local Excerpt = require "tuning.excerpt"
local Gaps = require "tuning.gaps"
local Search = require "tuning.search"
local Trials = require "tuning.trials"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local multipliers = require "tuning.multipliers"

local parameters = {}

-- The sites of the pilot that tunes each kernel of a choice, and of the one that tunes the kernel that is used. A trial
-- on them takes about 15 and 60 ms.
local FOR_CHOICE, PILOT = 600, 1100

-- The sites up to which every trial sees them all, and up to which the pilot's result is always followed up on them.
local FEW, FOLLOWED = 1500, 5000

-- Among more parameters than this, a rough search ends too far from the best for its score to be compared.
local FEW_PARAMETERS = 3

-- A fit with fewer degrees of freedom than this share of its sites averages many of them, and so sees what a pilot
-- cannot. Its trials are cheap, too.
local AVERAGING = 0.1

-- A kernel takes the place of an earlier, simpler one if it lessens the squared errors, noise apart, by this share.
-- Other holes in the same data move them by about as much; and among n sites, by at least 1 / sqrt(n).
local CLEARLY = 0.04

-- And the errors with their noise by this over n, which the best of several kernels seldom gains on noise alone.
local LUCK = 6

-- A pilot sees a signal if it scores this much better than the polynomial alone. Fitted to noise, it gains below 10.
local SEEN = 40

-- By this much in its logarithm an interpolant's width may be narrowed from a pilot's, and still predict as well.
local NARROWED = 0.5

---One of a function's candidates, as a pilot has tuned it and the gaps have scored it.
---@class Scored
---@field options table
---@field score number
---@field margin number by which it must be better than a simpler one
---@field parameters? number[]

---Whether the noise hides the signal from a pilot, though all the sites together may show it.
---@param pilot Session
---@param excerpt Excerpt
---@param best Choice
---@return boolean
local function blind(pilot, excerpt, best)
  if not excerpt.task.autos[1] or #pilot.problem.terms[1].b == #excerpt.group then return false end
  local search = Search.of(pilot:model(best.setting, excerpt.task), excerpt.task)
  return search.high[1] and search:sample({ search.high[1] }).score < best.score + SEEN
end

---@param excerpt Excerpt
---@param candidates table[]
---@return Scored[]? nil if the pilot is blind
local function by_gaps(excerpt, candidates)
  local pilot, list, gaps = excerpt:pilot(FOR_CHOICE), {}, nil
  local n = excerpt.basis.centers.rows
  local share = math.max(CLEARLY, 1 / math.sqrt(n))
  for i, options in ipairs(candidates) do
    local best = Trials.new(pilot, excerpt.task, pilot:with_options(pilot:first_setting(1), 1, options)):search(true)
    if i == 1 and blind(pilot, excerpt, best) then return nil end
    local score, excess = math.huge, 1
    if best.score < math.huge then
      local basis = pilot:bind(best.setting)[1] --[[@as RbfBasis]]
      basis = basis.new(basis.kernel, excerpt.basis.centers, basis.frame, basis.polynomial)
      gaps = gaps or Gaps.new(basis.points, excerpt:merged())
      score, excess = gaps:score(basis, best.multipliers[2])
    end
    local margin = math.max(share * excess, LUCK / n)
    list[i] = { options = options, score = score, margin = margin, parameters = best.setting.parameters[1] }
  end
  return list
end

---The scores on the whole problem, under its own rule. Many sites make each trial dear, and then try only the kernels
---that have no width to search for.
---@param session Session
---@param task Task
---@param setting Setting
---@param j integer
---@return Scored[]
local function by_rule(session, task, setting, j)
  local list = {}
  for _, options in ipairs(session.tunables[j].candidates) do
    local own = session:with_options(setting, j, options.comparable)
    local tunable = session:tunable(own, j)
    if #list == 0 or session.uses[j].sites.rows <= FEW or not (tunable and tunable.together) then
      local best = Trials.new(session, task, own):search(not tunable or tunable.count <= FEW_PARAMETERS)
      list[#list + 1] = { options = options, score = best.score, margin = 0 }
    end
  end
  return list
end

---@param list Scored[] the simpler first
---@return integer
local function winner(list)
  local best = 1
  for i, own in ipairs(list) do
    if own.score < list[best].score - own.margin then best = i end
  end
  return best
end

---Whether all the sites can be interpolated at about a pilot's width. A smooth kernel that is much narrower would pass
---through them, but predict poorly.
---@param trials Trials
---@param j integer
---@param values? number[]
---@return boolean
local function reachable(trials, j, values)
  local all, tunable = trials.setting.parameters, trials.tunables[j]
  if trials:try(copy(all, { [j] = values })) < math.huge then return true end
  if not (values and tunable.together) then return false end
  return trials:try(copy(all, { [j] = (arrays.array(values) - NARROWED):totable() })) < math.huge
end

---The setting with the best of one function's candidates.
---@param session Session
---@param task Task
---@param setting Setting
---@param j integer
---@param excerpt? Excerpt
---@return Setting
local function with_kernel(session, task, setting, j, excerpt)
  local list = excerpt and by_gaps(excerpt, assert(session.tunables[j].candidates))
    or by_rule(session, task, setting, j)
  local doubtful = excerpt and not excerpt.penalty and excerpt.basis.centers.rows > FOR_CHOICE
  while true do
    local best = table.remove(list, winner(list))
    local own = session:with_options(setting, j, best.options)
    if not (doubtful and list[1]) or reachable(Trials.new(session, task, own), j, best.parameters) then return own end
  end
end

---The choice on all the sites, from a pilot's.
---@param session Session
---@param task Task
---@param setting Setting
---@param excerpt Excerpt
---@return Choice? nil if the pilot is blind
local function from_pilot(session, task, setting, excerpt)
  local j, pilot = excerpt.place, excerpt:pilot(PILOT)
  local start = pilot:with_options(pilot:first_setting(1), 1, session:options(setting, j))
  local found = Trials.new(pilot, excerpt.task, start):search()
  if blind(pilot, excerpt, found) then return nil end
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
  local choice = excerpt and excerpt.basis.centers.rows > FEW and from_pilot(session, task, setting, excerpt)
  if choice then return choice end
  local trials = Trials.new(session, task, setting)
  trials:search()
  return trials:finished(task)
end

return parameters
