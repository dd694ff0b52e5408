-- `minimize` and `sweep`.
local Auto = require "model.auto"
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local compile = require "model.compile"
local noise = require "model.noise"
local note = require "base.note"
local progress = require "base.progress"
local readings = require "model.readings"
local tune = require "tuning.tune"

local minimize = {}

-- The lambdas of a sweep that is given none: enough for a smooth plot of the path.
local POINTS = 100

---@param problem table
---@param answer Answer
---@param given? table<Auto, number>
---@return Solution
local function solution(problem, answer, given)
  if answer.trouble and problem.strict then check.fail("%s: %s", problem.who, answer.trouble) end
  return Solution.new(answer.problem or problem, answer, given or {})
end

---@param who string
---@param spec any
---@param options string[] those that the caller reads
---@return Problem|table
local function posed(who, spec, options)
  local plain = type(spec) == "table" and not getmetatable(spec)
  if plain and type(spec[1]) == "function" then return require("model.statement").new(who, spec, options):posed() end
  if plain and (spec.start or spec.bounds) then
    check.fail("start and bounds go with a function, as in %s{ function(p) ... end, start = { rate = 1 } }", who)
  end
  return compile.problem(who, spec, { "start", "bounds", table.unpack(options) }, true)
end

---Prints each note of the solutions once.
---@param solutions { notes: string[] }[]
function minimize.announce(solutions)
  local told = {}
  for _, s in ipairs(solutions) do
    for _, sentence in ipairs(s.notes) do
      if not told[sentence] then note(sentence) end
      told[sentence] = true
    end
  end
end

---Solves without printing notes.
---@param who string
---@param spec table
---@return Solution
function minimize.quietly(who, spec)
  local _ <close> = progress.start(who)
  local problem = noise.closed(posed(who, spec, {}))
  local s = solution(problem, (tune.solve(tune.session(problem))))
  s.notes[#s.notes + 1] = readings(Solution.inside(s).answer)
  return s
end

---@param spec table
---@return Solution
function minimize.minimize(spec)
  local s = minimize.quietly("minimize", spec)
  minimize.announce { s }
  return s
end

local Path = { __name = "a path" }

function Path.__tostring(path) return require("model.show").path(path, Solution.inside) end

function Path.__index(_, key)
  if type(key) ~= "number" then check.fail "a path is a list of solutions: take one first, as in path[1][f]" end
end

---@param spec table
---@return Solution[]
function minimize.sweep(spec)
  local problem = posed("sweep", spec, { "over", "values" })
  local over, found = spec.over == nil and #problem.autos == 1 and problem.autos[1] or spec.over, false
  for _, auto in ipairs(problem.autos) do
    found = found or auto == over
  end
  if not (Auto.is(over) and found) then
    check.fail "sweep: over must be an auto() that multiplies a term of the objective"
  end
  local task <close> = progress.start "sweep"
  problem = noise.closed(problem)
  local session, path = tune.session(problem, true), {}
  local values = spec.values ~= nil and arrays.flat(arrays.array(spec.values))
  if not values then
    local low, high = tune.range(session, over)
    values = arrays.geomspace(low, high, POINTS)
  end
  for i = 1, #values do
    if not (values[i] >= 0 and values[i] < math.huge) then
      check.fail("sweep: value %d is %s; lambda cannot be negative, infinite or missing", i, check.describe(values[i]))
    end
  end
  for i = 1, #values do
    task:advance(i, #values)
    local given = { [over] = values[i] }
    local own = values[i] > 0 and session or tune.session(compile.without(problem, over))
    path[i] = solution(problem, tune.solve(own, given), given)
    path[i].lambda = values[i]
  end
  minimize.announce(path)
  return setmetatable(path, Path)
end

return minimize
