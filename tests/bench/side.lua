-- Batten's side of a row. Each side is a process, started with the arguments FOLDER RUNS BUDGET. It reads the
-- vectors FOLDER/NAME.npy and prints "seconds S", then its answers, one a line.
local timing = require "tests.bench.timing"

local side = {}

function side.read(name) return data.read(("%s/%s.npy"):format(arg[1], name)) end

-- Times job(), and prints the vector answers(its result), which is not timed.
function side.report(job, answers)
  local seconds, result = timing.best(job)
  io.write(("seconds %.9f\n"):format(seconds))
  for _, value in ipairs(answers(result)) do io.write(("%.17g\n"):format(value)) end
end

return side
