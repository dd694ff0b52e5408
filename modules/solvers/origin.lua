-- Zero is the answer where it meets the constraints at no cost, as it does for data that are all zero. An interior
-- point would only approach it, with no size to measure its gap by.
local Fit = require "solvers.fit"
local Staging = require "solvers.staging"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"

---@class Origin: Solver
---@field model Model
local Origin = require "base.class"()

---@param model Model
---@return Origin?
function Origin.accepts(model)
  for _, term in ipairs(model.terms) do
    if term.role ~= "bound" and arrays.largest(term.b) > 0 then return nil end
  end
  return setmetatable({ model = model }, Origin)
end

---@return number
local function no_freedom() return 0 end

---Duals of zero are the proof.
---@param multipliers number[]
---@param tolerance number
---@return Fit?
function Origin:solve(multipliers, tolerance)
  local staging = Staging.of(self.model)
  local stages, y = staging:stages(multipliers), {}
  for k, stage in ipairs(stages) do
    y[k] = {}
    for i in ipairs(stage.atoms) do
      y[k][i] = arrays.zeros(#stage.b)
    end
  end
  local verdict = certificate.strict(stages, arrays.zeros(stages[1].A.cols), y)
  if certificate.shortfall(verdict, tolerance) > 1 then return nil end
  local z, natural, values = {}, {}, {}
  for j, block in ipairs(self.model.blocks) do
    z[j] = arrays.zeros(block.size)
  end
  for k, term in ipairs(self.model.terms) do
    if term.dual then
      local j = term.pieces[1].block
      natural[j] = arrays.zeros(self.model.blocks[j].natural.size)
      values[k] = 0
    end
  end
  return Fit.new {
    model = self.model,
    multipliers = multipliers,
    z = z,
    natural = natural,
    values = values,
    verdict = verdict,
    steps = 0,
    later_edf = no_freedom,
    solver = "direct",
    why = "zero meets the constraints at no cost",
  }
end

return Origin
