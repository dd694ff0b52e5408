-- The steps of reweighting.lua for a lasso under a likelihood. Any weights w give the same answer, as the fixed point
-- of least squares on eta - slope / w. So the weights, and with them the Gram matrix and its factor, are kept from step
-- to step and from lambda to lambda while the steps converge quickly: the chord method. Such a step reads only the
-- columns of the working set, and the others are checked by the last. An iteration on sparse columns keeps no factor,
-- so there one rough step under the old weights leads to Newton's.
local arrays = require "linalg.arrays"
local likelihood = require "losses.likelihood"
local method = require "solvers.lasso.method"

-- The weights are renewed once a step leaves more than this share of the excess.
local SLOW = 0.02

---@class Chords
---@field specialist Specialist
---@field lasso Lasso
---@field term Term the likelihood
---@field part LassoPart its least squares
---@field centre Array eta less its residual
---@field safe number the longest step in eta along which the curvature is to be trusted
---@field usable? boolean whether the part's weights are from near the last answer
---@field descended? boolean whether the last answer was an iteration's
---@field rate number the share of the excess that the last step left
local Chords = require "base.class"()

---Residuals with their derivatives, and after a step the lasso's answer and the excess of the objective.
---@alias Chord { r: Array, slope: Array, curvature: Array, point: LassoPoint, excess: number, long: boolean }

---@param model Model
---@param squares fun(): Model the same with least squares for its likelihoods
---@param safe number
---@return Chords?
function Chords.of(model, squares, safe)
  local likelihoods, kinked = {}, false
  for k, term in ipairs(model.terms) do
    if term.loss.family then likelihoods[#likelihoods + 1] = k end
    kinked = kinked or not (term.loss.family or term.loss.quadratic)
  end
  local forced = model.purpose.solver
  if #likelihoods > 1 or not kinked or forced and forced.name == "total_variation" then return nil end
  local specialist, term = method.accepts(squares()), model.terms[likelihoods[1]]
  for _, part in ipairs(specialist and specialist.own.designs or {}) do
    if specialist and part.index == likelihoods[1] then
      local self = { specialist = specialist, lasso = specialist.own, term = term, part = part, safe = safe, rate = 1 }
      self.centre = term.loss.centre(term.labels)
      return setmetatable(self, Chords)
    end
  end
  return nil
end

---@param r Array
---@return Chord
function Chords:at(r)
  local term = self.term
  local slope, curvature = likelihood.derivatives(term.loss.family, r + self.centre, term.labels, term.weights)
  return { r = r, slope = slope, curvature = curvature }
end

---@param from Chord
---@param multipliers number[]
---@param penalty LassoPenalty
---@param whole boolean whether all columns are checked
---@param renewed? Array new weights
---@return Chord
function Chords:advance(from, multipliers, penalty, whole, renewed)
  local weights = renewed or self.part.weights
  local aim = from.r - from.slope / weights
  self.lasso:aim(self.part, multipliers, self.term.b + aim, renewed)
  local point = self.lasso:minimize(penalty, whole)
  local own = self.lasso:residual(point, self.part)
  local to = self:at(own + aim)
  to.point = point
  to.excess = multipliers[self.part.index] * arrays.squares(to.slope - weights * own, 1 / to.curvature)
  to.long = arrays.largest(to.r - from.r) > self.safe
  return to
end

---Steps under the weights as they are.
---@param start Chord
---@param multipliers number[]
---@param penalty LassoPenalty
---@param enough number an excess
---@return Chord the last that was clearly a gain
---@return boolean whether it is the answer
function Chords:coast(start, multipliers, penalty, enough)
  local best, from = start, start
  while true do
    local whole = from ~= start and from.excess * self.rate <= enough
    local to = self:advance(from, multipliers, penalty, whole)
    if to.long or to.point.net then return best, false end
    if whole and to.excess <= enough then return to, true end
    if from ~= start then
      self.rate = math.min(1, to.excess / from.excess)
      if not (self.rate <= SLOW or to.excess <= enough) then return best, false end
      best = to
    end
    from = to
  end
end

---As Reweighting:step. Where the weights will not do, it ends with a step of Newton's.
---@param near table<integer, Array>
---@param multipliers number[]
---@param enough number an excess
---@return Fit, table<integer, Array> residuals, number excess
function Chords:step(near, multipliers, enough)
  local k, penalty = self.part.index, self.lasso:weigh(multipliers)
  local to, done = self:at(near[k]), false
  if self.usable and self.descended then
    local rough = self:advance(to, multipliers, penalty, false)
    if not rough.long then to = rough end
  elseif self.usable then
    to, done = self:coast(to, multipliers, penalty, enough)
  end
  if not done then to = self:advance(to, multipliers, penalty, true, to.curvature) end
  self.descended = to.point.descended
  self.usable = not (to.long or to.point.net)
  local found = self.lasso:found(to.point, multipliers, { [self.part] = to.curvature })
  return self.specialist:fit(found, multipliers), { [k] = to.r }, to.excess
end

return Chords
