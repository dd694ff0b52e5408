-- The one rule of timing: the best of up to `runs` runs, starting no new one after `budget` seconds.
local timing = { runs = 10, budget = 3 }

-- Returns the least seconds that job() took, and its last result.
function timing.best(job)
  local best, spent, result = math.huge, 0, nil
  for _ = 1, timing.runs do
    result = nil -- luacheck: ignore 311 (dropped, so that the peak of memory is that of one run)
    collectgarbage()
    local start = clock()
    result = job()
    local seconds = clock() - start
    best, spent = math.min(best, seconds), spent + seconds
    if spent >= timing.budget then break end
  end
  return best, result
end

return timing
