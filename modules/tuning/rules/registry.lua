-- The rules that choose lambda, by name. Scores are in units of -2 log likelihood, so that a difference of 1 means the
-- same under all of them.

---@class Rule
---@field name string
---@field score? fun(fit: Fit|DirectFit, task: Task): number the least is best, or with a `goal` the one that is 0
---@field sample? fun(search: Search, t: number[]): Sample for a rule that needs more than a fit to all the data
---@field choose? fun(search: Search, path: Path, line: Line): Sample for one that does not just take the least score
---@field slopes? fun(search: Search, fit: DirectFit, t: number[]): Array, Array by axis, as rise - fall
---@field bias? fun(search: Search, t: number): function? what corrects an estimated score near t
---@field goal? boolean whether it chooses exactly one lambda, and has no score to compare widths by
---@field steers? boolean whether it dictates the smoothness, so that a pattern in the residuals says nothing
---@field of_squares? boolean whether it can choose on a working model
---@field leverages? boolean whether it asks for those of all rows
---@field needs_sigma? boolean whether it needs the noise beforehand
---@field formula? fun(score: number, rows: integer): number what the manual writes for it, if that is not the score
---@field label? string on the axis of its plot
---@field shown? fun(sample: Sample, rows: integer): number, number? what that plot shows, and its standard error

return {
  bic = "tuning.rules.bic",
  cv = "tuning.rules.cv",
  decay = "tuning.rules.decay",
  discrepancy = "tuning.rules.discrepancy",
  edf = "tuning.rules.edf",
  gcv = "tuning.rules.gcv",
  lcurve = "tuning.rules.lcurve",
  loo = "tuning.rules.loo",
  reml = "tuning.rules.reml",
  risk = "tuning.rules.risk",
  sure = "tuning.rules.sure",
}
