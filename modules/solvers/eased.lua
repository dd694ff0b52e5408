-- The degrees of freedom at the end of an iteration, on a back end of normal equations. Rows at a kink or a bound then
-- weigh so much that the data are lost in their rounding. They are held as well at less, so they are factored again.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

-- A row that outweighs the stiffest squared term by this factor is held against that too.
local OVER_SQUARES = 1e2

---The most that a row of norm 1 may weigh.
---@param heaviest number times the data
---@param weights Array[]
---@param stages Stage[]
---@return number
local function limit_of(heaviest, weights, stages)
  local limit = 0
  for k, stage in ipairs(stages) do
    local squares = operator.column_squares(stage.A, weights[k])
    if stage.data then limit = limit + heaviest * arrays.typical(squares) end
    if stage.atoms[1].fixed then limit = limit + OVER_SQUARES * squares:max() end
  end
  return limit
end

---@param backend Backend
---@param factor Factor the last, with weights by row
---@param stages Stage[]
---@param data table<integer, boolean>
---@return fun(): number
return function(backend, factor, stages, data)
  return function()
    local weights = factor.weights --[[@as Array[] ]]
    local limit, eased, changed = limit_of(backend.heaviest, weights, stages), {}, false
    for k, stage in ipairs(stages) do
      eased[k] = weights[k]
      if not (stage.data or stage.atoms[1].fixed or #stage.b == 0) then
        local most = limit * arrays.reciprocal(operator.row_squares(stage.A))
        eased[k] = arrays.lesser(weights[k], most)
        changed = changed or (weights[k] - most):max() > 0
      end
    end
    return (changed and limit > 0 and backend:factor(eased) or factor):edf(data)
  end
end
