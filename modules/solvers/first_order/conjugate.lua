-- The first-order method where every term is a square: conjugate gradients on the normal equations.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"

---@class Conjugate
---@field backend MatrixFree
---@field x Array
---@field multipliers number[]
local Conjugate = require "base.class"()

-- What a round divides the pull by, and the rounds after which rounding is all that is left of it.
local ROUND, MOST_ROUNDS = 1e4, 5

---@param backend MatrixFree
---@param _stages FreeStage[]
---@param multipliers number[]
---@return Conjugate
function Conjugate.new(backend, _stages, multipliers)
  return setmetatable({ backend = backend, x = arrays.zeros(backend.size), multipliers = multipliers }, Conjugate)
end

---@param multipliers number[]
---@return Conjugate one that goes on from here, at these multipliers
function Conjugate:moved(multipliers) return copy(self, { multipliers = multipliers }) end

---@param stages FreeStage[]
---@param tolerance number
---@param most integer steps
---@return Array x, Verdict, integer steps
function Conjugate:solve(stages, tolerance, most)
  local floors, steps = certificate.floors(stages), 0
  local verdict
  for round = 0, MOST_ROUNDS do
    local residuals, y = certificate.residuals(stages, self.x), {}
    for k, stage in ipairs(stages) do
      y[k] = { 2 * stage.atoms[1].scale * residuals[k] }
    end
    verdict = certificate.of(stages, self.x, y, floors, residuals)
    if round == MOST_ROUNDS or steps >= most then break end
    if round > 0 and certificate.shortfall(verdict, tolerance) <= 1 then break end
    local change, taken = self.backend:solve(self.multipliers, verdict.pull, 1 / ROUND, most - steps)
    self.x = self.x - change / 2
    steps = steps + taken
  end
  return self.x, verdict, steps
end

return Conjugate
