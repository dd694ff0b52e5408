-- Piecewise linear losses on far more rows than unknowns, after Portnoy and Koenker (1997). A row that stays on one
-- side of its kinks adds only a linear term. Each round keeps a sample of the rows, in which those near a kink are
-- likelier, and sums the rest into that term; the rounds close in until every row that can change sides is kept.
local Box = require "losses.atoms.box"
local Staging = require "solvers.staging"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local interior_point = require "solvers.interior_point.mehrotra"
local operator = require "linalg.operator"

local MOST_ROUNDS = 10

---@class Screening
---@field system System
---@field stages Stage[]
---@field k integer the tall stage
---@field size number about how many rows a round keeps
---@field leverage Array how far each row moves with the unknowns, compared with a usual one
---@field share Array how much of the unknowns each row holds, with a mean of 1
local Screening = require "base.class"()

---@param system System
---@param stages Stage[]
---@return Screening?
local function new(system, stages)
  local k = 1
  for i, stage in ipairs(stages) do
    k = #stage.b > #stages[k].b and i or k
    if system.plan.long[i] then return nil end
  end
  local tall = stages[k]
  local n, p = #tall.b, tall.A.cols
  local size = math.max(2.5 * math.sqrt(n * p), 1500)
  for _, atom in ipairs(tall.atoms) do
    if not (atom.kinked or atom.smooth) or n < 5 * size then return nil end
  end
  local squares = operator.row_squares(tall.A, arrays.reciprocal(tall.sizes ^ 2))
  local self = { system = system, stages = stages, k = k, size = size }
  local usual = squares:take(arrays.spread(n, 1001)):median() + 1e-6 * squares:mean()
  self.leverage, self.share = arrays.sqrt((squares / usual + 1) / 2), (squares / squares:mean() + 1) / 2
  return setmetatable(self, Screening)
end

---Chances in proportion to the rows' importance, but at most 1, with a sum of about `size`.
---@param importance Array
---@param size number
---@return Array
local function thinned(importance, size)
  local chances = arrays.lesser(size / importance:sum() * importance, 1)
  return arrays.lesser(size / chances:sum() * chances, 1)
end

---The chance of keeping each row, when the residuals may yet move by about `reach` times their leverage.
---@param r? Array nil before the first round
---@param reach? number
---@return Array? chances nil if too many rows are within Huber's delta
---@return boolean? whole whether the nearest rows are all kept
function Screening:chances(r, reach)
  if not (r and reach) then return thinned(self.share * self.stages[self.k].atoms[1].scale, self.size), false end
  local distance
  for _, atom in ipairs(self.stages[self.k].atoms) do
    local own = arrays.abs(r - (atom.shift or 0))
    if atom.smooth then -- Huber's loss has its kink spread over delta
      local box = atom --[[@as Box]]
      own = own - arrays.lesser(own, box.q * box.high) + 1e-300
    end
    distance = distance and arrays.lesser(distance, own) or own
  end
  distance = distance / self.leverage
  local some = distance:take(arrays.spread(#r, 4000))
  local band = some[arrays.order(some)[math.ceil(4000 * self.size / #r)]]
  -- Towards a tail the rows thicken beyond the band, which then has to be narrower.
  while band > reach and arrays.lesser((band / some) ^ 3, 1):mean() * #r > 1.6 * self.size do
    band = 0.8 * band
  end
  if band < 1e-200 and self.stages[self.k].atoms[1].smooth then return nil end
  local near = (math.max(band, reach) + 1e-300) / distance
  -- A row that alone holds some unknown must stay, however far it is from a kink.
  local least = self.size / (5 * #r) * self.share
  local chances = arrays.lesser(near * near * near + least, 1)
  if chances:sum() <= 2 * self.size then return chances, true end
  return arrays.lesser(thinned(chances * self.leverage, 1.3 * self.size) + least, 1), false
end

---Solves on a sample. With the duals y, the rows' linear parts are summed exactly, and only the rest is sampled.
---@param chances Array
---@param rng Random
---@param tolerance number
---@param rough boolean
---@param y? Array[] by atom
---@return Outcome?, Array rows
function Screening:round(chances, rng, tolerance, rough, y)
  local tall, k = self.stages[self.k], self.k
  local rows = arrays.where(chances - rng:uniform(#chances), 0)
  local stages, slabs, weights =
    { table.unpack(self.stages) }, { table.unpack(self.system.layout.slabs) }, 1 / chances:take(rows)
  local A, b, rest = operator.take_rows(tall.A, rows), tall.b:take(rows), arrays.zeros(#chances)
  slabs[k] = { A = A }
  stages[k] =
    { A = A, b = b, role = tall.role, data = tall.data, sizes = arrays.sqrt(operator.column_squares(A)), atoms = {} }
  for i, atom in ipairs(tall.atoms) do
    local box = atom --[[@as Box]]
    stages[k].atoms[i] =
      Box.new(box.scale:take(rows) * weights, { low = box.low, high = box.high, shift = box.shift, q = box.q })
    if y then arrays.place(rest, y[i] - arrays.accumulate(y[i]:take(rows) * weights, rows, #rest), 0, 0, 1) end
  end
  stages.tilt = y and operator.apply(tall.A, rest, true)
  local system = copy(self.system, { backend = self.system:backend_for(slabs) })
  return interior_point(system, stages, tolerance, rough), rows
end

---Turns a sample's outcome into the whole problem's.
---@param outcome Outcome
---@param rows Array
---@param chances Array
---@param y Array[] the duals that the round was given
---@param r Array[] the new residuals
function Screening:widen(outcome, rows, chances, y, r)
  for i, sampled in ipairs(outcome.y[self.k]) do
    outcome.y[self.k][i] = y[i] + arrays.accumulate(sampled * chances:take(rows) - y[i]:take(rows), rows, #chances)
  end
  for _, held in ipairs(outcome.held and outcome.held[self.k] or {}) do
    held.rows = rows:take(held.rows)
  end
  outcome.verdict = certificate.of(self.stages, outcome.x, outcome.y, outcome.floors, r)
end

---@param system System
---@param stages Stage[]
---@param tolerance number
---@param rough? boolean
---@return Outcome? nil if the rows do not suit, or the rounds do not close in
local function solve(system, stages, tolerance, rough)
  local self = new(system, stages)
  if not self then return nil end
  local tall, rng, steps, y, before, move = stages[self.k], arrays.sampler(), 0, nil, nil, nil
  for _ = 1, MOST_ROUNDS do
    if self.size > #tall.b / 2 then return nil end
    -- Each round leaves an error in proportion to its move; the first, to the residuals' spread.
    local chances, whole = self:chances(before, move and move * math.sqrt(tall.A.cols / self.size))
    if not chances then return nil end
    -- A rough answer ends just within its tolerance, and a sample's gap is not quite the whole problem's.
    local outcome, rows =
      self:round(chances, rng, whole and (rough and 0.1 or 1) * tolerance or 1e-4, rough or not whole, y)
    if not outcome or outcome.infeasible then return nil end
    steps = steps + outcome.steps
    if certificate.shortfall(outcome.verdict, 1e-3) > 1 then
      -- The sample had no minimum: it missed rows that hold the answer in some direction.
      self.size, move = 1.5 * self.size, move and 3 * move
    else
      local r = certificate.residuals(stages, outcome.x)
      if whole then
        local goal = rough and tolerance or math.max(1e-12, 2 * certificate.shortfall(outcome.verdict, 1))
        self:widen(outcome, rows, chances, assert(y), r)
        outcome.steps = steps
        if certificate.shortfall(outcome.verdict, math.min(tolerance, goal)) <= 1 then return outcome end
      end
      local change = before and 2 * (r[self.k] - before) or r[self.k] - r[self.k]:median()
      local last = move
      move, before, y = 3 * (arrays.abs(change) / self.leverage):median(), r[self.k], {}
      -- Rounds that do not close in are too small for these rows.
      self.size = last and move > last / 2 and 1.5 * self.size or self.size
      for i, atom in ipairs(tall.atoms) do
        y[i] = (atom --[[@as Box]]):derivatives(before)
      end
    end
  end
  return nil
end

local method = {}

---@param model Model
---@return Solver?
function method.accepts(model)
  local staging = Staging.of(model)
  if staging.system.layout.dual then return nil end
  return {
    solve = function(_, multipliers, tolerance, rough)
      local stages = staging:stages(multipliers)
      local outcome = solve(staging.system, stages, tolerance, rough)
      return staging:fit(outcome, stages, multipliers, "interior_point", "on the rows near a kink, which are few")
    end,
  }
end

return method
