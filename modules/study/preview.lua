-- What study{} does outside `batten study`: every run, here and now, and the report on the terminal. Nothing is kept.
local check = require "base.check"
local native = require "study.native"
local progress = require "base.progress"
local report = require "study.report"
local results = require "study.results"
local runner = require "study.runner"

---@param plan StudyPlan
---@return RunOutcome[]
local function run_all(plan)
  local before = native.threads(plan.threads)
  local _ <close> = setmetatable({}, { __close = function() native.threads(before) end })
  local task <close> = progress.start "study"
  local run, outcomes = runner(plan), {}
  for index = 1, plan.count do
    task:advance(index, plan.count)
    outcomes[index] = run(index)
    if type(outcomes[index]) == "string" then report.failure(plan, index, outcomes[index]) end
  end
  return outcomes
end

---@param plan StudyPlan
return function(plan)
  local all = results.gather(plan, run_all(plan))
  report.call(plan, all)
  if all.failures[1] then check.fail("study: %d of %d runs failed", #all.failures, plan.count) end
  require "base.note" "this study was not saved; `batten study FILE` writes its results, report and lock"
end
