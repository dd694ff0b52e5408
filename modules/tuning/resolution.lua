-- The outer loop of tuning: resolution > parameters > multipliers. Each block that has fewer knots or centers than it
-- could is shown the evidence, and grows until it has enough.
local Search = require "tuning.search"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local evidence = require "tuning.evidence"
local gradients = require "tuning.gradients"
local multipliers = require "tuning.multipliers"
local parameters = require "tuning.parameters"

---How fine a basis is.
---@class Resolution
---@field size integer its knots or centers
---@field count? integer the knots of a spline in a product, however few its sites are
---@field span? number the least that a few neighbouring knots of a spline are to cover, if less than usual
---@field layout? Array where a size does not say it all: a spline's very knots, or a grid's points on each axis
---@field tightens? boolean whether it adds constraints that the fit before it broke, so that there is no going back
---@field depth? integer how often some gaps between those knots have been split

---All that the bases of a model depend on.
---@class Setting
---@field resolutions table<integer, Resolution> by unknown, where it is not the first
---@field parameters table<integer, number[]> by unknown
---@field options table<integer, table> by unknown, the candidate that stands for its own
---@field attempt integer which of its forms each unknown takes; 0 for the first, or what stands in for it in a search

local resolution = {}

-- The most coefficients to which the functions of an additive model grow, the largest one apart: a dense factor of so
-- many takes a second.
local MOST_BORDER = 4000

-- Growth by no more than this factor hardly changes lambda.
local SLIGHT = 1.55

-- The resolutions on which the parameters are chosen. Finer ones, which cost more, would rank them alike.
local TUNED_ROUNDS = 2

-- The rounds in which a solve that stalls, without proving its constraints infeasible, may just lack room to meet them.
-- Later stalls are rounding, which finer bases only make worse, unless a coarser basis was proved to lack it.
local STALLED_ROUNDS = 2

-- Coefficients from which a search on a basis takes ten times as long as one on a default basis; and the share of them
-- up to which that one still saves time.
local VERY_FINE, SCOUT_SHARE = 3e4, 0.25

-- A rise of the objective by this share is far more than the tolerance of a solve explains.
local RISE = 1e-4

---@param session Session
---@param task Task
---@param setting Setting
---@param earlier? table<Auto, number>
---@return Choice
function resolution.choose(session, task, setting, earlier)
  if task.tunes then return gradients(session, parameters.choose(session, task, setting)) end
  return gradients(session, copy(multipliers(session:viewed(setting, task), task, earlier), { setting = setting }))
end

---What each block wants next.
---@param session Session
---@param choice Choice
---@param hopeful boolean whether a solve that stalls may just lack room
---@param earlier? Earlier
---@return table<integer, Resolution> wanted, Fit? fit, boolean? failed
local function wishes(session, choice, hopeful, earlier)
  local wanted, model, growing = {}, choice.model, false
  choice.notes = {}
  choice.unsettled = false
  for _, block in ipairs(model.blocks) do
    growing = growing or block.finer ~= nil
  end
  local fit = growing and model:fit(choice.multipliers) --[[@as DirectFit]]
  if not fit or fit.factored and not fit.factored() then return wanted end
  -- Least squares finds out that its equalities cannot be met only when it is certified.
  local constrained = Term.find(model.terms, function(term) return not term:costs() end)
  local infeasible = (constrained and fit:certified() or fit).infeasible
  local failed = infeasible or not fit:settled(model.tolerance)
  if failed and not (constrained and (infeasible or hopeful)) then return wanted, fit, true end
  if not failed and evidence.exact(fit) then return wanted end
  local of = failed and evidence.of_none(session) or evidence.of(session, choice, fit, earlier)
  for j, block in ipairs(model.blocks) do
    if block.finer then
      local note, unsettled
      wanted[j], note, unsettled = block:finer(of(j))
      choice.notes[#choice.notes + 1] = note
      choice.unsettled = choice.unsettled or unsettled
    end
  end
  return wanted, fit, failed
end

---@param blocks Basis[]
---@param wanted table<integer, Resolution>
---@return boolean too_many, boolean slight
local function weigh(blocks, wanted)
  local total, largest, slight = 0, 0, true
  for j, block in ipairs(blocks) do
    local size = wanted[j] and wanted[j].size or block.size
    if wanted[j] and not wanted[j].layout then size = math.min(size, block.available or size) end
    total = total + size
    largest = math.max(largest, size)
    slight = slight and size <= SLIGHT * block.size
  end
  return total - largest > MOST_BORDER, slight
end

---The lambdas of a sweep share their bases if the sizes come from a short ladder.
---@param session Session
---@param setting Setting
---@param wanted table<integer, Resolution>
---@return Setting
local function grown(session, setting, wanted)
  local resolutions = copy(setting.resolutions)
  for j, wish in pairs(wanted) do
    local present = resolutions[j] or { size = 0 }
    local size, rungs = math.max(wish.size, present.size + 1), #session.uses > 1 and 2 or 1
    if session.many then size = math.ceil(2 ^ (math.ceil(rungs * math.log(size, 2)) / rungs)) end
    resolutions[j] = copy(wish, { size = wish.layout and wish.size or size, span = wish.span or present.span })
  end
  return copy(setting, { resolutions = resolutions })
end

---The last choice under kinks that could be solved.
---@class Sound
---@field choice Choice without its model
---@field objective number
---@field wanted table<integer, Resolution> what grew from it

---Splitting gaps only adds functions and loosens bounds, so an objective that rises shows that rounding has taken over.
---@param choice Choice
---@param fit? Fit
---@param sound Sound
---@return boolean
local function worse(choice, fit, sound)
  for _, wish in pairs(sound.wanted) do
    if not wish.depth then return false end
  end
  if not fit or choice.task:open() then return false end
  return fit:objective() - sound.objective > RISE * math.abs(sound.objective) + arrays.TINY
end

---Scores compare only on one basis.
---@param choice Choice whose model has grown
---@return Choice
local function rescored(choice)
  if not (choice.score and choice.model:direct()) then return choice end
  local search = Search.of(choice.model, choice.task)
  return copy(choice, { score = search:sample(assert(search:place(choice.values))).score })
end

---Several lambdas are costly to choose, so slight growth is first tried with them as they are.
---@param session Session
---@param task Task
---@param setting Setting
---@param values? table<Auto, number> to start from
---@param limits table<integer, number> by unknown, a size beyond which it gives up, and is unsettled
---@return Choice
local function grow(session, task, setting, values, limits)
  local choice, earlier = resolution.choose(session, task, setting, values), nil
  local sound ---@type Sound?
  local refuted ---@type Choice? the last that was proved infeasible, while none has been solved
  for round = 1, math.maxinteger do
    local wanted, fit, failed = wishes(session, choice, round <= STALLED_ROUNDS or refuted ~= nil, earlier)
    refuted = failed and (fit and fit.infeasible and choice or refuted) or nil
    local moving = next(wanted) or choice.unsettled
    if sound and (failed or moving and worse(choice, fit, sound)) then
      local sentence = "the basis stopped growing where a finer one could not be solved to the tolerance"
      return copy(sound.choice, { model = session:viewed(sound.choice.setting, task), notes = { sentence } })
    end
    if not next(wanted) then return refuted or choice end
    for j, limit in pairs(limits) do
      if wanted[j] and wanted[j].size > limit then return copy(choice, { unsettled = true }) end
    end
    local too_many, slight = weigh(choice.model.blocks, wanted)
    if too_many then
      local sentence = "the bases stopped growing at the limit of %d knots or nodes in all, before the fit had "
        .. "settled; set knots or points"
      return copy(choice, { notes = { sentence:format(MOST_BORDER) } })
    end
    earlier = evidence.earlier(assert(fit))
    if not (failed or choice.model.quadratic) then
      sound = { choice = copy(choice, { model = false }), objective = assert(fit):objective(), wanted = wanted }
    end
    for _, wish in pairs(wanted) do
      if wish.tightens then sound = nil end
    end
    fit = nil -- luacheck: ignore 311 (its memory is wanted for the next)
    choice = copy(choice, { model = false, setting = grown(session, choice.setting, wanted) })
    if round >= TUNED_ROUNDS then task = task:with { tunes = false } end
    if slight and #task.autos > 1 and not task.tunes then
      choice.model = session:viewed(choice.setting, task)
      if not next((wishes(session, choice, round < STALLED_ROUNDS, earlier))) then return rescored(choice) end
    end
    choice = resolution.choose(session, task, choice.setting, choice.values)
  end
  return choice
end

---Under smoothness a lambda means the same on any basis that resolves the fit. So where the user has fixed a very fine
---one, it is first found on one that grows, and that leaves a few steps to take on theirs.
---@param session Session
---@param task Task
---@param setting Setting
---@return table<Auto, number>?
local function scouted(session, task, setting)
  if not session.quadratic or #task.autos == 0 or task.tunes or task.rule.goal or task.rule.choose then return nil end
  local options, limits = copy(setting.options), {}
  for j, unknown in ipairs(session.problem.unknowns) do
    local growing, size
    if unknown.space.growing then
      growing, size = unknown.space.growing(unknown.options, session.uses[j])
    end
    if growing and size >= VERY_FINE then
      options[j] = growing
      limits[j] = SCOUT_SHARE * size
    end
  end
  if not next(limits) then return nil end
  local choice = grow(session, task, copy(setting, { options = options }), nil, limits)
  local doubtful = choice.unsettled or next(choice.limits) or choice.notes[1]
  return not doubtful and choice.values or nil
end

---@param session Session
---@param task Task
---@param setting Setting
---@param values? table<Auto, number> to start from
---@return Choice
function resolution.settle(session, task, setting, values)
  local near = not values and scouted(session, task, setting)
  if near then return grow(session, task:with { resumed = true }, setting, near, {}) end
  return grow(session, task, setting, values, {})
end

return resolution
