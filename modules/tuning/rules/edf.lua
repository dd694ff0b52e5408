-- The lambda that gives a number of degrees of freedom. Under kinks they may jump over it; the nearest then serves.
local check = require "base.check"

---@type Rule
local edf = { name = "edf", goal = true, steers = true }

-- Under kinks: how near a count must be to meet the goal, and how far the end of the range to miss it.
local MET, MISSED_COUNT = 1e-3, 0.5

-- Under least squares, the share by which the end of the range may miss it.
local MISSED_SHARE = 2e-3

-- The share by which estimated degrees of freedom may be off without another search.
local CLOSE = 0.005

---@param fit Fit|DirectFit
---@param task Task
---@return number
function edf.score(fit, task)
  local goal, own = task.options.edf, math.max(fit:edf(), 0)
  if not fit.direct and math.abs(own - goal) < MET then return 0 end
  return math.log((goal + 1) / (own + 1))
end

---@param search Search
---@param line Line
---@return Sample
function edf.choose(search, _, line)
  local found, goal = line:crossing(), search.task.options.edf
  local nearest = (goal + 1) / math.exp(found.score) - 1
  local missed = math.abs(nearest - goal) > (search.direct and MISSED_SHARE * goal or MISSED_COUNT)
  -- An approximation that is too coarse for the goal is about to be replaced.
  if
    found.limit
    and missed
    and not (search.model:approximate() and found.limit == "lower" and goal < search.model.rows)
  then
    check.fail("%s: no lambda gives %g degrees of freedom; the nearest is %.4g", search.task.who, goal, nearest)
  end
  return found
end

---Takes over how far an exact fit's degrees of freedom are from the estimate.
---@param search Search
---@param t number
---@return (fun(t: number): number)?
function edf.bias(search, t)
  local here, fit = search:sample { t }
  local exact = here.sound and assert(fit):certified()
  if not exact or exact.trouble then return nil end
  local score = edf.score(exact, search.task)
  if math.abs(score) <= CLOSE then return nil end
  return function() return score - here.score end
end

return edf
