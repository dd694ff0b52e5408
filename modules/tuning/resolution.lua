-- The outer loop of tuning: resolution > parameters > multipliers. Each block that has fewer knots or centers than it
-- could is shown the evidence, and grows until it has enough.
local copy = require "base.copy"
local evidence = require "tuning.evidence"
local multipliers = require "tuning.multipliers"
local parameters = require "tuning.parameters"

---How fine a basis is.
---@class Resolution
---@field size integer its knots or centers
---@field span? number the least that a few neighbouring knots of a spline are to cover, if less than usual

---All that the bases of a model depend on.
---@class Setting
---@field resolutions table<integer, Resolution> by unknown, where it is not the first
---@field parameters table<integer, number[]> by unknown
---@field attempt integer which of its forms each unknown takes

local resolution = {}

-- The most coefficients to which the functions of an additive model grow, the largest one apart: a dense factor of so
-- many takes a second.
local MOST_BORDER = 4000

-- Growth by no more than this factor hardly changes lambda.
local SLIGHT = 1.55

-- The resolutions on which the parameters are chosen. Finer ones, which cost more, would rank them alike.
local TUNED_ROUNDS = 2

---@param session Session
---@param task Task
---@param setting Setting
---@param earlier? table<Auto, number>
---@return Choice
function resolution.choose(session, task, setting, earlier)
  if task.tunes then return parameters.choose(session, task, setting) end
  return copy(multipliers(session:viewed(setting, task), task, earlier), { setting = setting })
end

---What each block wants next.
---@param session Session
---@param choice Choice
---@param earlier? Earlier
---@return table<integer, Resolution> wanted, Fit?
local function wishes(session, choice, earlier)
  local wanted, model, growing = {}, choice.model, false
  choice.notes = {}
  choice.unsettled = false
  for _, block in ipairs(model.blocks) do
    growing = growing or block.finer ~= nil
  end
  local fit = growing and model:fit(choice.multipliers) --[[@as DirectFit]]
  if not fit or fit.infeasible or fit.factored and not fit.factored() or not fit:settled(model.tolerance) then
    return wanted
  end
  if evidence.exact(fit) then return wanted end
  local of = evidence.of(session, choice, fit, earlier)
  for j, block in ipairs(model.blocks) do
    if block.finer then
      local note, unsettled
      wanted[j], note, unsettled = block:finer(of(j))
      choice.notes[#choice.notes + 1] = note
      choice.unsettled = choice.unsettled or unsettled
    end
  end
  return wanted, fit
end

---@param blocks Basis[]
---@param wanted table<integer, Resolution>
---@return boolean too_many, boolean slight
local function weigh(blocks, wanted)
  local total, largest, slight = 0, 0, true
  for j, block in ipairs(blocks) do
    local size = wanted[j] and math.min(wanted[j].size, block.available or math.huge) or block.size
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
    resolutions[j] = { size = size, span = wish.span or present.span }
  end
  return copy(setting, { resolutions = resolutions })
end

---Several lambdas are costly to choose, so slight growth is first tried with them as they are.
---@param session Session
---@param task Task
---@param setting Setting
---@param values? table<Auto, number> to start from
---@return Choice
function resolution.settle(session, task, setting, values)
  local choice, earlier = resolution.choose(session, task, setting, values), nil
  for round = 1, math.maxinteger do
    local wanted, fit = wishes(session, choice, earlier)
    if not next(wanted) then return choice end
    local too_many, slight = weigh(choice.model.blocks, wanted)
    if too_many then
      local sentence =
        "the splines stopped growing at the limit of %d knots in all, before the fit had settled; set knots"
      return copy(choice, { notes = { sentence:format(MOST_BORDER) } })
    end
    earlier = evidence.earlier(assert(fit))
    fit = nil -- luacheck: ignore 311 (its memory is wanted for the next)
    choice = copy(choice, { model = false, setting = grown(session, choice.setting, wanted) })
    if round >= TUNED_ROUNDS then task = task:with { tunes = false } end
    if slight and #task.autos > 1 and not task.tunes then
      choice.model = session:viewed(choice.setting, task)
      if not next((wishes(session, choice, earlier))) then return choice end
    end
    choice = resolution.choose(session, task, choice.setting, choice.values)
  end
  return choice
end

return resolution
