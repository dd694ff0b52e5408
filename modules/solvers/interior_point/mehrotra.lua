-- The interior-point method for the least sum of atoms of A x - b: when its steps (iterate.lua) stop. They end in a
-- proof that the constraints cannot be met, or in a polish: one exact step on the active set.
local Iterate = require "solvers.interior_point.iterate"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local progress = require "base.progress"

-- A solve usually takes about ten steps, and a hard one forty. A step shorter than the least moves nothing.
local MOST_STEPS, LEAST_STEP = 150, 1e-10

-- A million kinks under as many bounds can take hundreds. The steps then go on, for as long as each so many of them
-- halve the gap.
local STEPS_TO_HALVE = 30

-- Once the best point is within this tolerance, a step that finds no better is idle: rounding has taken over. A polish
-- is tried after the idle steps listed, and the method stops after the most. A nearly exact fit is within that
-- tolerance from the start, so no step is idle that halves the excess, or whose products still outweigh the objective.
local NEARLY, POLISH_WHEN_IDLE, MOST_IDLE = 1e-4, { [1] = true, [3] = true }, 6

-- Products whose sum is this share of the objective are far below its rounding.
local SPENT = 1e-20

-- A polish fails on a wrong active set, which only a mu this many times smaller will mend. It has no other steps to
-- correct its solve, and so gets more passes than they do.
local SMALLER_MU, MOST_POLISHES, POLISH_PASSES = 30, 5, 15

-- A polish on the right active set is exact: it meets this share of the tolerance, or else the level of rounding.
local EXACT_SHARE, EXACT = 1e-3, 1e-12

-- Two verdicts below this differ only by rounding, and the excess decides between them.
local TIED = 1e-13

-- A row is held if it misses its kink by less than this share of its size.
local HELD = 1e-10

-- A ray's gain must be above this share of its terms, or it is rounding. It must also rule out every x up to that many
-- times the present size.
local LEAST_GAIN, FAR = 1e-10, 1e6

---Farkas: y >= 0 on r <= 0 with A'y = 0 and -b'y > 0 shows that no x meets the constraints.
---@param iterate Iterate
---@param ray_of fun(atom: ConvexAtom, k: integer, i: integer): Array a candidate, which is clipped to its sign
---@return boolean
local function refutes(iterate, ray_of)
  local gain, size = 0, 0
  local rays = iterate:each(function(atom, k, i)
    if not atom.constrains then return nil end
    local y = ray_of(atom, k, i)
    if atom.low == 0 then
      y = arrays.positive_part(y)
    elseif not atom.equality then
      y = -arrays.positive_part(-y)
    end
    local b = iterate.stages[k].b + (atom.shift or 0)
    gain = gain - b:dot(y)
    size = size + arrays.abs(b):dot(arrays.abs(y))
    return y
  end)
  if gain <= LEAST_GAIN * size then return false end
  local pull = certificate.pull(iterate.stages, function(k, i) return rays[k][i] end)
  return gain > FAR * arrays.abs(pull):dot(arrays.abs(iterate.x) + iterate.reach)
end

---On an infeasible problem both y and its last step tend to such a ray.
---@param iterate Iterate
---@return boolean
local function is_infeasible(iterate)
  if refutes(iterate, function(atom) return atom.y end) then return true end
  local last = iterate.last
  return last ~= nil and refutes(iterate, function(_, k, i) return last.dy[k][i] end)
end

---The rows that a polish has put at their kinks or bounds. Rows that contradict each other cannot all have been held.
---@param iterate Iterate
---@param exact Form[][]
---@param x Array
---@param residuals Array[]
---@return { rows: Array, shift: number }[][]
local function held_rows(iterate, exact, x, residuals)
  local allowed = HELD * (arrays.largest(x) + iterate.reach)
  return iterate:each(function(atom, k, i)
    local shift = atom.shift or 0
    local hard = exact[k][i].hard
    if not hard then return { rows = arrays.zeros(0), shift = shift } end
    local room = allowed * iterate.stages[k].row_norms - arrays.abs(residuals[k] - shift)
    return { rows = arrays.where(hard * room, 0), shift = shift }
  end)
end

---Fixes the rows that the atoms take to be active, solves once more, and certifies that.
---@param iterate Iterate
---@param forms Form[][]
---@param residuals Array[]
---@return Outcome?
local function polish(iterate, forms, residuals)
  local exact = iterate:each(function(atom, k, i) return atom:active_form(residuals[k], forms[k][i]) end)
  if not iterate.step:factor(exact) then return nil end
  local pull = certificate.pull(iterate.stages, function(k, i) return exact[k][i].y end, iterate.linear)
  local direction = iterate.step:direction(exact, pull, POLISH_PASSES)
  local x = iterate.x + direction.dx
  local y = iterate:each(function(_, k, i) return exact[k][i].y + direction.dy[k][i] end)
  local verdict = iterate:judge(x, y)
  -- Where more rows are held than the answer needs, their duals are ill-determined, and the iterate's prove more.
  if certificate.shortfall(verdict, EXACT) > 1 then
    local own = iterate:duals()
    local other = iterate:judge(x, own, verdict.residuals)
    if certificate.shortfall(other, 1) < certificate.shortfall(verdict, 1) then
      verdict = other
      y = own
    end
  end
  local held = held_rows(iterate, exact, x, verdict.residuals)
  return { x = x, y = y, verdict = verdict, held = held, edf = iterate.step:later_edf() }
end

---@param a? Outcome
---@param b? Outcome
---@return Outcome?
local function better(a, b)
  if not (a and b) then return a or b end
  local first = certificate.shortfall(a.verdict, 1)
  local second = certificate.shortfall(b.verdict, 1)
  if math.max(first, second) < TIED then
    first = a.verdict.excess
    second = b.verdict.excess
  end
  return second < first and b or a
end

---@param outcome? Outcome
---@param tolerance number
---@return boolean
local function meets(outcome, tolerance)
  return outcome ~= nil and certificate.shortfall(outcome.verdict, tolerance) <= 1
end

---@param iterate Iterate
---@param value number the objective
---@return boolean
local function is_spent(iterate, value)
  return iterate.degree > 0 and value < math.huge and iterate.mu * iterate.degree < SPENT * math.abs(value)
end

---A linear program's degrees of freedom are a count of rows. The trace adds a little for those that are all but free.
---@param iterate Iterate
---@param edf fun(): number
---@return fun(): number
local function counted(iterate, edf)
  local linear = true
  iterate:each(function(atom)
    local box = atom --[[@as Box|table]]
    if not (box.kinked or box.constrains and not box.barrier) then linear = false end
  end)
  if not linear then return edf end
  return function() return (edf() + 0.5) // 1 end
end

---@param system System
---@param stages Stage[]
---@param tolerance number
---@param rough? boolean whether to leave out the polish
---@param linear? Array the slope of a linear term in the objective
---@return Outcome? nil if not even the start could be factored
return function(system, stages, tolerance, rough, linear)
  local iterate = Iterate.new(system, stages, linear)
  if not iterate then return nil end
  local exact = math.min(tolerance, math.max(EXACT_SHARE * tolerance, EXACT))
  local steps, idle, polishes = 0, 0, 0
  local polish_below = math.huge
  local best, polished
  local least_excess = math.huge
  local halved = { steps = 0, shortfall = math.huge }
  repeat
    local forms, here = iterate:examine()
    local verdict = here.verdict
    best = better(best, here)
    local closing = verdict.excess < least_excess / 2 or iterate.mu * iterate.degree > math.abs(verdict.value)
    least_excess = math.min(least_excess, verdict.excess)
    if best ~= here and meets(best, NEARLY) and not closing then
      idle = idle + 1
    else
      idle = 0
    end
    if verdict.violation > tolerance / certificate.STRICTER and is_infeasible(iterate) then
      return { x = iterate.x, verdict = verdict, steps = steps, infeasible = true }
    end
    progress.detail("interior point, step %d, gap %.0e", steps, certificate.shortfall(verdict, 1))
    if rough and meets(here, tolerance) then break end
    local ripe = meets(here, tolerance) and (iterate.mu <= polish_below or iterate.degree == 0)
    if steps > 0 and not rough and (ripe or POLISH_WHEN_IDLE[idle]) then
      polished = better(polished, polish(iterate, forms, verdict.residuals))
      polishes = polishes + 1
      polish_below = iterate.mu / SMALLER_MU
      if meets(polished, exact) then break end
      if polishes >= MOST_POLISHES and meets(best, tolerance) then break end
    end
    steps = steps + 1
    local shortfall = certificate.shortfall(verdict, tolerance)
    if shortfall > 1 and shortfall < halved.shortfall / 2 then halved = { steps = steps, shortfall = shortfall } end
    local most_steps = math.max(MOST_STEPS, halved.steps + STEPS_TO_HALVE)
    if steps > most_steps or idle > MOST_IDLE or is_spent(iterate, verdict.value) then break end
  until iterate:advance(forms, verdict) <= LEAST_STEP
  local outcome = assert(meets(polished, tolerance) and polished or better(best, polished))
  if outcome == polished then outcome.edf = counted(iterate, outcome.edf) end
  outcome.steps = steps
  outcome.floors = iterate.floors
  return outcome
end
