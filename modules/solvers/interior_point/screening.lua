-- Piecewise linear losses on far more rows than unknowns, after Portnoy and Koenker (1997). A row that stays on one
-- side of its kinks adds only a linear term. Each round keeps a sample of the rows, in which those near a kink are
-- likelier, and sums the rest into that term; the rounds close in until every row that can change sides is kept.
local Box = require "losses.atoms.box"
local Staging = require "solvers.staging"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local mehrotra = require "solvers.interior_point.mehrotra"
local operator = require "linalg.operator"

-- A sample of m rows errs by about sqrt(p / m), within which lie n times that many rows: a round keeps this multiple of
-- sqrt(n p), and at least as many as cost little beside a step's overhead.
local SIZE_FACTOR, LEAST_SIZE = 2.5, 1500

-- The same multiple where the rounds start from residuals that are within a standard error of the answer's.
local NEAR_FACTOR = 0.7

-- Screening takes several rounds, and so pays only on this many times a round's rows. After the most it gives up.
local LEAST_SAVING, MOST_ROUNDS = 5, 10

-- The share of the mean that keeps the usual row's squares above zero, where most rows are empty.
local LEAST_USUAL = 1e-6

-- Rows that are enough to place the edge of the band around the kinks.
local PROBED_ROWS = 4000

-- In units of a round's size: the band narrows, by that factor at a time, until it expects no more than the first. Up
-- to the second, every row near a kink is kept; beyond it they are thinned to the third.
local BAND_ROWS, MOST_ROWS, THINNED_ROWS, NARROWER = 1.6, 2, 1.3, 0.8

-- One in so many of a round's rows is drawn with no regard to the kinks.
local ANYWHERE = 5

-- A band below this is the stand-in for a distance of zero: its rows are all within Huber's delta.
local NO_BAND = 1e-200

-- The tolerance of a round that is only to place the kinks; a round that ends beyond the second had no minimum.
local ROUND_TOLERANCE, FAILED = 1e-4, 1e-3

-- A rough answer ends just within its tolerance, and a sample's gap is not quite the whole problem's.
local ROUGH_MARGIN = 0.1

-- The whole problem's verdict may be this many times a polished sample's, or at the level of rounding. Any more shows
-- that a row outside the sample has changed sides.
local WIDENING, EXACT = 2, 1e-12

-- Nearly all rows move by less than this many times the median move.
local MOVE_MARGIN = 3

-- How much larger the next round is after one that did not close in.
local GROWTH = 1.5

---@class Screening
---@field system System
---@field stages Stage[]
---@field k integer the tall stage
---@field atoms Box[] that stage's
---@field size number about how many rows a round keeps
---@field leverage Array how far each row moves with the unknowns, compared with a usual one
---@field share Array how much of the unknowns each row holds, with a mean of 1
---@field rng Random
---@field r? Array the tall stage's residuals after the last round
---@field y? Array[] by atom, the slopes there
---@field move? number how far that round moved a row of leverage 1
local Screening = require "base.class"()

---@param system System
---@param stages Stage[]
---@param terms Term[] by stage
---@return Screening? nil if the rows do not suit
local function new(system, stages, terms)
  local k = 1
  for i, stage in ipairs(stages) do
    if system.plan.long[i] then return nil end
    if #stage.b > #stages[k].b then k = i end
  end
  local tall = stages[k]
  local n = #tall.b
  local near = terms[k].near
  local size = math.max((near and NEAR_FACTOR or SIZE_FACTOR) * math.sqrt(n * tall.A.cols), LEAST_SIZE)
  if n < LEAST_SAVING * size then return nil end
  for _, atom in ipairs(tall.atoms) do
    if not (atom.kinked or atom.huber) then return nil end
  end
  local squares = operator.row_squares(tall.A, arrays.reciprocal(tall.sizes ^ 2))
  local usual = arrays.sample_of(squares):median() + LEAST_USUAL * squares:mean()
  local self = { system = system, stages = stages, k = k, atoms = tall.atoms, size = size, rng = arrays.sampler() }
  self.leverage = arrays.sqrt((squares / usual + 1) / 2)
  self.share = (squares / squares:mean() + 1) / 2
  setmetatable(self, Screening)
  if near then self:start_from(near) end
  return self
end

---Chances in proportion to the rows' importance, but at most 1, with a sum of about `size`.
---@param importance Array
---@param size number
---@return Array
local function thinned(importance, size)
  local chances = arrays.lesser(size / importance:sum() * importance, 1)
  return arrays.lesser(size / chances:sum() * chances, 1)
end

---How far each row is from its nearest kink, over its leverage. Huber's loss has its kink spread over delta.
---@param r Array
---@return Array
function Screening:distances(r)
  local distance
  for _, atom in ipairs(self.atoms) do
    local own = arrays.abs(r - (atom.shift or 0))
    if atom.huber then own = own - arrays.lesser(own, atom.q * atom.high) + arrays.TINY end
    distance = distance and arrays.lesser(distance, own) or own
  end
  return distance / self.leverage
end

---The distance within which a round can keep every row. Beyond it the chances fall with the cube of the distance.
---@param distance Array
---@param reach number below which there is no use in narrowing it
---@return number
function Screening:band(distance, reach)
  local n = #distance
  local some = distance:take(arrays.spread(n, PROBED_ROWS))
  local band = some[arrays.order(some)[math.ceil(PROBED_ROWS * self.size / n)]]
  -- Towards a tail the rows thicken beyond the band, which then has to be narrower.
  while band > reach and arrays.lesser((band / some) ^ 3, 1):mean() * n > BAND_ROWS * self.size do
    band = NARROWER * band
  end
  return band
end

---The chance of keeping each row in the next round.
---@return Array? chances nil if too many rows are within Huber's delta
---@return boolean? complete whether every row that may change sides is kept
function Screening:chances()
  if not self.r then return thinned(self.share * self.atoms[1].scale, self.size), false end
  -- Each round leaves an error in proportion to its move.
  local reach = self.move * math.sqrt(self.stages[self.k].A.cols / self.size)
  local distance = self:distances(self.r)
  local band = self:band(distance, reach)
  if band < NO_BAND and self.atoms[1].huber then return nil end
  local near = (math.max(band, reach) + arrays.TINY) / distance
  -- A row that alone holds some unknown must stay, however far it is from a kink.
  local least = self.size / (ANYWHERE * #distance) * self.share
  local chances = arrays.lesser(near * near * near + least, 1)
  if chances:sum() <= MOST_ROWS * self.size then return chances, true end
  return arrays.lesser(thinned(chances * self.leverage, THINNED_ROWS * self.size) + least, 1), false
end

---The slope of the linear term: that of all the rows at the last round's slopes, less the sample's estimate of it.
---@param rows Array
---@param weights Array
---@return Array?
function Screening:linear(rows, weights)
  if not self.y then return nil end
  local rest = arrays.zeros(#self.r)
  for _, y in ipairs(self.y) do
    arrays.add(rest, y - arrays.accumulate(y:take(rows) * weights, rows, #rest))
  end
  return operator.apply(self.stages[self.k].A, rest, true)
end

---Solves on a sample, whose rows are weighted by the inverse of their chances.
---@param chances Array
---@param tolerance number
---@param rough? boolean
---@return Outcome?, Array rows
function Screening:round(chances, tolerance, rough)
  local tall = self.stages[self.k]
  local rows = arrays.where(chances - self.rng:uniform(#chances), 0)
  local weights = 1 / chances:take(rows)
  local A = operator.take_rows(tall.A, rows)
  local sample = { A = A, b = tall.b:take(rows), role = tall.role, data = tall.data, atoms = {} }
  sample.sizes = operator.column_norms(A)
  for i, atom in ipairs(self.atoms) do
    local shape = { low = atom.low, high = atom.high, shift = atom.shift, q = atom.q }
    sample.atoms[i] = Box.new(atom.scale:take(rows) * weights, shape)
  end
  local stages = copy(self.stages, { [self.k] = sample })
  local slabs = copy(self.system.layout.slabs, { [self.k] = { A = A } })
  local system = copy(self.system, { backend = self.system:backend_for(slabs) })
  return mehrotra(system, stages, tolerance, rough, self:linear(rows, weights)), rows
end

---A sample's outcome as the whole problem's.
---@param outcome Outcome
---@param rows Array
---@param chances Array
---@param residuals Array[] of all the rows
---@return Outcome
function Screening:widened(outcome, rows, chances, residuals)
  local k = self.k
  local duals = {}
  for i, sampled in ipairs(outcome.y[k]) do
    local before = self.y[i]
    duals[i] = before + arrays.accumulate(sampled * chances:take(rows) - before:take(rows), rows, #chances)
  end
  local whole = copy(outcome, { y = copy(outcome.y, { [k] = duals }) })
  if outcome.held then
    whole.held = copy(outcome.held, { [k] = {} })
    for i, held in ipairs(outcome.held[k]) do
      whole.held[k][i] = { rows = rows:take(held.rows), shift = held.shift }
    end
  end
  whole.verdict = certificate.of(self.stages, whole.x, whole.y, whole.floors, residuals)
  return whole
end

---Takes note of where a round has left the tall stage. The first round's move is the residuals' spread.
---@param r Array
function Screening:record(r)
  local change = self.r and 2 * (r - self.r) or r - r:median()
  local move = MOVE_MARGIN * (arrays.abs(change) / self.leverage):median()
  -- Rounds that do not close in are too small for these rows.
  if self.move and move > self.move / 2 then self.size = GROWTH * self.size end
  self.move = move
  self.r = r
  self.y = {}
  for i, atom in ipairs(self.atoms) do
    self.y[i] = atom:derivatives(r)
  end
end

---As after a round on all the rows.
---@param r Array residuals close to the answer's
function Screening:start_from(r)
  self:record(r)
  self.move = self.move * math.sqrt(self.stages[self.k].A.cols / #r)
end

---@param tolerance number
---@param rough? boolean
---@return Outcome? nil if the rounds do not close in
function Screening:solve(tolerance, rough)
  local steps = 0
  for _ = 1, MOST_ROUNDS do
    if self.size > #self.stages[self.k].b / 2 then return nil end
    local chances, complete = self:chances()
    if not chances then return nil end
    local own_tolerance = ROUND_TOLERANCE
    if complete then own_tolerance = rough and ROUGH_MARGIN * tolerance or tolerance end
    local outcome, rows = self:round(chances, own_tolerance, rough or not complete)
    if not outcome or outcome.infeasible then return nil end
    steps = steps + outcome.steps
    if certificate.shortfall(outcome.verdict, FAILED) > 1 then
      -- The sample missed rows that hold the answer in some direction.
      self.size = GROWTH * self.size
      self.move = self.move and MOVE_MARGIN * self.move
    else
      local residuals = certificate.residuals(self.stages, outcome.x)
      if complete then
        local goal = tolerance
        if not rough then
          goal = math.min(goal, math.max(EXACT, WIDENING * certificate.shortfall(outcome.verdict, 1)))
        end
        local whole = self:widened(outcome, rows, chances, residuals)
        whole.steps = steps
        if certificate.shortfall(whole.verdict, goal) <= 1 then return whole end
      end
      self:record(residuals[self.k])
    end
  end
  return nil
end

local method = {}

---@param model Model
---@return Solver?
function method.accepts(model)
  local unknowns, rows = 0, 0
  for _, block in ipairs(model.blocks) do
    unknowns = unknowns + block.size
  end
  for _, term in ipairs(model.terms) do
    rows = math.max(rows, #term.b)
  end
  if rows <= unknowns then return nil end
  local staging = Staging.of(model)
  if staging.system.layout.dual then return nil end
  return {
    solve = function(_, multipliers, tolerance, rough)
      local stages = staging:stages(multipliers)
      local screening = new(staging.system, stages, staging.terms)
      local outcome = screening and screening:solve(tolerance, rough)
      return staging:fit(outcome, stages, multipliers, "interior_point", "on the rows near a kink, which are few")
    end,
  }
end

return method
