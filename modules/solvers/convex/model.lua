-- A convex problem as rows over the coefficients of its bases, solved for any multipliers by a specialist if one
-- recognizes it, and else by the interior-point method. Every answer meets the same certificate.
local arrays = require "linalg.arrays"
local certificate = require "solvers.convex.certificate"
local check = require "base.check"
local groups = require "solvers.groups"
local operator = require "linalg.operator"

---@class ConvexGroup: Group
---@field role "loss"|"penalty"|"equality"|"bound"|"cost"
---@field g Convex
---@field labels? Array by row, its cone
---@field starts? Array of the cones, once the rows are in their order
---@field owner? Array
---@field image? table
---@field coefficients? Array which of a function's coefficients each row is
---@field counts? boolean as for a Stage

---A model as specialists see it: rows over one vector of all the coefficients.
---@class Model
---@field size integer
---@field groups FlatRows[]

---@class FlatRows
---@field kind string of its Convex
---@field role string
---@field A Operator
---@field b Array
---@field weights? Array
---@field parameter? number
---@field starts? Array
---@field image? { rows: integer, cols: integer, steps: number[], periodic?: boolean }

---@class Result
---@field z Array[] by block
---@field zeros table<integer, Array>
---@field residuals Array[] by group
---@field verdict Verdict
---@field steps integer
---@field solver string
---@field why string
---@field edf fun(): number
---@field infeasible? boolean
---@field natural? Array the function's own coefficients, where z is its values
---@field values? table<integer, number> of the groups whose residuals do not give theirs
---@field notes? string[]
---@field y? Array[][] the duals of the general method, by its stages

---@class ConvexModel
---@field problem Problem
---@field blocks Basis[]
---@field written ConvexGroup[]
---@field groups ConvexGroup[] the same, with the rows of each cone together and their weights taken in
---@field carriers integer[]
---@field mean fun(block: integer): Array
---@field general? General
---@field folds? table<integer, table[]> this model without each fold, by the number of folds
---@field special? table|false
local Model = require "base.class"()

local SPECIALISTS = { "total_variation", "coordinate_descent", "working_set" }

-- Unknowns from which a working set of them pays.
local MANY_COLUMNS = 500

---@param group ConvexGroup
---@param changes table
---@return ConvexGroup
local function changed(group, changes)
  for key, value in pairs(group) do
    if changes[key] == nil then changes[key] = value end
  end
  return changes
end

---@param group ConvexGroup
---@param rows Array
---@return ConvexGroup
local function rows_of(group, rows)
  local pieces = {}
  for i, piece in ipairs(group.pieces) do
    pieces[i] = { block = piece.block, kills = piece.kills, A = operator.take_rows(piece.A, rows) }
  end
  local some = changed(group, { pieces = pieces, b = group.b:take(rows) })
  for _, name in ipairs { "weights", "labels", "coefficients" } do
    some[name] = group[name] and group[name]:take(rows)
  end
  return some
end

---@param group ConvexGroup
---@return ConvexGroup
local function in_cones(group)
  if group.g.kind ~= "cone" then return group end
  local owner, first = group.labels, arrays.range(1, #group.b, 2)
  if not group.image then
    owner, first = arrays.distinct(group.labels or arrays.ones(#group.b))
  end
  ---@cast owner Array
  if #owner > 1 and arrays.diff(owner):min() < 0 then
    local order = arrays.order(owner)
    group, owner = rows_of(group, order), owner:take(order)
    first = select(2, arrays.distinct(owner))
  end
  local plain = require("linalg.compress").weigh(group)
  local cones = changed(group, { pieces = plain.pieces, b = plain.b, owner = owner, labels = owner })
  cones.starts, cones.weights, cones.image =
    arrays.stack { first - 1, arrays.array { #owner } }, nil, not group.weights and group.image or nil
  return cones
end

---@param problem Problem
---@param blocks Basis[]
---@param list ConvexGroup[]
---@param carriers integer[]
---@param mean fun(block: integer): Array
---@return ConvexModel
function Model.new(problem, blocks, list, carriers, mean)
  local self = { problem = problem, blocks = blocks, written = list, groups = {}, carriers = carriers, mean = mean }
  for k, group in ipairs(list) do
    self.groups[k] = in_cones(group)
  end
  return setmetatable(self, Model)
end

---The model with each group as `edit` gives it back; nil leaves it out.
---@param edit fun(group: ConvexGroup, k: integer): ConvexGroup?
---@return ConvexModel
function Model:edited(edit)
  local list = {}
  for k, group in ipairs(self.written) do
    list[#list + 1] = edit(group, k)
  end
  return Model.new(self.problem, self.blocks, list, self.carriers, self.mean)
end

---The model with other functions on some groups' rows.
---@param replace fun(g: Convex): Convex?
---@return ConvexModel
function Model:with(replace)
  return self:edited(function(group) return changed(group, { g = replace(group.g) }) end)
end

---The model without one of `folds` interleaved shares of the data's rows, and those rows by group.
---@param fold integer
---@param folds integer
---@return ConvexModel, table<integer, ConvexGroup>
function Model:without(fold, folds)
  local held, skip = {}, 0
  return self:edited(function(group, k)
    if group.role ~= "loss" or #group.b < 2 then return group end
    local rows = groups.held_rows(fold, folds, skip, #group.b)
    held[k], skip = rows_of(group, rows), skip + #group.b
    return rows_of(group, arrays.others(rows, #group.b))
  end),
    held
end

---@param group ConvexGroup
---@param z Array[]
---@return Array
function Model.residual(group, z)
  local r = -group.b
  for _, piece in ipairs(group.pieces) do
    arrays.place(r, operator.apply(piece.A, z[piece.block]), 0, 0, 1)
  end
  return r
end

---@param group ConvexGroup
---@param multiplier number
---@param rows integer
---@param unweighted? boolean whether the weights are in the rows already
---@return ConvexAtom[]
function Model.atoms(group, multiplier, rows, unweighted)
  if group.starts then return { require("losses.atoms.cones").new(multiplier, group.starts, group.owner) } end
  return group.g.atoms(multiplier * (not unweighted and group.weights or arrays.ones(rows)))
end

---@param g Convex
---@return boolean whether it is half the absolute value
local function is_median(g) return g.kind == "quantile" and g.parameter == 0.5 end

---The rows over all coefficients at once, as specialists see them.
---@return Model
function Model:flat()
  local offsets, size, list = {}, 0, {}
  for j, block in ipairs(self.blocks) do
    offsets[j], size = size, size + block.size
  end
  for k, group in ipairs(self.groups) do
    local placed = {}
    for i, piece in ipairs(group.pieces) do
      placed[i] = { piece.A, 0, offsets[piece.block] }
    end
    list[k] = { kind = group.g.kind, role = group.role, A = operator.join(placed, #group.b, size), b = group.b }
    list[k].weights, list[k].starts, list[k].image =
      group.weights, group.starts, #self.blocks == 1 and group.image or nil
    list[k].parameter = group.g.parameter
    if is_median(group.g) then
      list[k].kind, list[k].weights = "absolute", (group.weights or arrays.ones(#group.b)) / 2
    end
  end
  return { size = size, groups = list }
end

---Whether columns that no penalty holds depend on each other. A specialist would not give the answer of least norm.
---@param flat Model
---@return boolean
local function undetermined(flat)
  local held, rows = arrays.zeros(flat.size), {}
  for _, group in ipairs(flat.groups) do
    local sparse = not operator.is_dense(group.A)
    local kinked = group.kind == "absolute" or group.role == "bound"
    local holds = group.role == "penalty" or sparse and (kinked or operator.width(group.A) <= 1)
    if holds then held = held + operator.column_squares(group.A) end
  end
  local free = arrays.where(held, -1, 0)
  for _, group in ipairs(#free > 1 and flat.groups or {}) do
    rows[#rows + 1] = group.role == "loss" and operator.dense(operator.take_columns(group.A, free)) or nil
  end
  local F = #rows > 0 and arrays.stack(rows)
  return F and require("linalg.rank").dependence(F, arrays.sqrt(arrays.column_squares(F)), 1e-10) ~= nil
end

---@return table|false
function Model:specialist()
  local forced = self.problem.solver and self.problem.solver.name
  local open = not forced and not self.blocks[1].at_centers and #self.carriers <= 1
  local plain, image, size = true, false, 0
  for _, group in ipairs(self.groups) do
    plain = plain and (group.g.kind == "squared" or group.g.kind == "absolute" or is_median(group.g))
    image = image or group.image ~= nil
  end
  for _, block in ipairs(self.blocks) do
    size = size + block.size
  end
  local ordered = #self.groups == 2 and (self.groups[1].role == "bound" or self.groups[2].role == "bound")
  local likely =
    { total_variation = plain or image or ordered, coordinate_descent = plain, working_set = size >= MANY_COLUMNS }
  local flat
  for _, name in ipairs(SPECIALISTS) do
    if open and likely[name] or forced == name then
      flat = flat or self:flat()
      local specialist = require("solvers.specialists." .. name)
      local found, why = specialist.recognize(flat, self)
      if found and not forced and undetermined(flat) then return false end
      if found then return { solver = found, name = specialist.name, why = why, stages = flat.groups } end
      if forced then
        check.fail(
          "%s: solver.%s cannot do this problem: it needs %s",
          self.problem.who,
          name,
          (why:gsub("^needs ", ""))
        )
      end
    end
  end
  return false
end

---@param multipliers number[]
---@param tolerance number
---@return Result?
function Model:by_specialist(multipliers, tolerance)
  local special = self.special --[[@as table]]
  local found, stages, y, z, at = special.solver:solve(multipliers, tolerance), special.stages, {}, {}, 0
  if not found then return nil end
  for k, stage in ipairs(stages) do
    stage.sizes = stage.sizes or arrays.sqrt(operator.column_squares(stage.A))
    stage.atoms, y[k] =
      Model.atoms(self.groups[k], multipliers[k], #stage.b),
      arrays.is_array(found.y[k]) and { found.y[k] } or found.y[k]
  end
  local verdict = certificate.of(stages, found.z, y, certificate.floors(stages))
  for j, block in ipairs(self.blocks) do
    z[j], at = arrays.rows(found.z, at, block.size), at + block.size
  end
  local result =
    { z = z, zeros = {}, residuals = verdict.residuals, verdict = verdict, steps = found.steps, edf = found.edf }
  result.solver, result.why = special.name, special.why
  return result
end

---@param multipliers number[]
---@param tolerance number
---@param rough? boolean whether an exact active set is not needed
---@return Result
function Model:solve(multipliers, tolerance, rough)
  if self.special == nil then self.special = self:specialist() end
  local result = self.special and self:by_specialist(multipliers, tolerance)
  if not result or certificate.shortfall(result.verdict, tolerance) > 1 and not self.problem.solver then
    self.general = self.general
      or require(self.blocks[1].at_centers and "solvers.convex.kernel" or "solvers.convex.general").new(self)
    result = self.general:solve(multipliers, tolerance, rough) or result
  end
  if not result then
    local remedy = "Add a regularizer, or use a smaller basis"
    check.fail("%s: the problem is ill-conditioned, or leaves some unknowns undetermined. %s", self.problem.who, remedy)
  end
  ---@cast result Result
  for k, group in ipairs(self.groups) do
    result.residuals[k] = result.residuals[k] or Model.residual(group, result.z)
  end
  return result
end

---A group's value at a result, without its multiplier.
---@param k integer
---@param result Result
---@return number
function Model:value(k, result)
  local group = self.groups[k]
  return result.values and result.values[k] or group.g.value(result.residuals[k], group.weights, group.labels)
end

return Model
