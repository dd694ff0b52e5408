-- Many unknowns, most of which an l1 penalty or a bound holds at zero, under any loss. Each round solves for a few
-- columns alone, and takes in those of the others that are pulled harder than they are held.
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local as_selection = require("solvers.lasso.method").as_selection
local copy = require "base.copy"
local operator = require "linalg.operator"
local plain = require "spaces.plain"

local LEAST_INTAKE, MOST_ROUNDS = 50, 40

-- Zeros leave the set in this many rounds. After that it only grows, so that it cannot cycle.
local PRUNED_ROUNDS = 6

-- Unknowns from which a working set of them pays.
local MANY_COLUMNS = 500

local HOLDS = { absolute = true, at_least = true, at_most = true }

---@class WorkingSet
---@field model Model
---@field groups FlatRows[]
---@field singles table<integer, Operator> the groups whose rows are each a multiple of one coefficient
---@field free Array 1 on the columns that nothing holds
---@field scale Array the reciprocal of each column's norm in the other groups
---@field used Array 1 on the free columns, and on those where the last answer was not zero
---@field pull Array on the other columns, at that answer
local WorkingSet = require "base.class"()

---Solves with every column outside the set at zero.
---@param set Array 1 on its columns
---@param multipliers number[]
---@param tolerance number
---@return { z: Array, y: Array[][], steps: integer, edf: fun(): number }?
function WorkingSet:restricted(set, multipliers, tolerance)
  local columns, list, kept, rows = arrays.where(set, 0), {}, {}, {}
  for k, group in ipairs(self.groups) do
    local S = self.singles[k]
    local A = operator.take_columns(S or group.A, columns)
    local own = self.model.terms[k]:with { pieces = { { block = 1, A = A } }, coefficients = false, definite = false }
    rows[k] = S and arrays.where(operator.row_squares(A), 0) or arrays.range(1, A.rows)
    if S then own = own:take(rows[k]) end
    if #own.b > 0 then
      list[#list + 1], kept[#kept + 1] = own, multipliers[k]
    end
  end
  local purpose = copy(self.model.purpose, { general = true, bound = false })
  local blocks = { plain.bind { size = #columns } }
  local result =
    self.model:with({ blocks = blocks, terms = list, carriers = {}, purpose = purpose }):solve(kept, tolerance)
  if not result or result.infeasible then return nil end
  local y, place = {}, 0
  for k, group in ipairs(self.groups) do
    y[k] = { arrays.zeros(#group.b) }
    place = place + (#rows[k] > 0 and 1 or 0)
    for i, dual in ipairs(#rows[k] > 0 and result.y[place] or {}) do
      if group.kind == "squared" then -- its rows were shortened
        dual = 2 * multipliers[k] * (list[place].weights or 1) * result:residual(place)
      end
      y[k][i] = arrays.accumulate(dual, rows[k], #group.b)
    end
  end
  return { z = arrays.accumulate(result.z[1], columns, #set), y = y, steps = result.steps, edf = result.later_edf }
end

---Gives the rows that hold the outside columns the duals that resist their pull, as far as those rows can.
---@param y Array[][]
---@param set Array
---@param multipliers number[]
---@return Array what is left of the pull
function WorkingSet:resist(y, set, multipliers)
  local pull, size = arrays.zeros(#set), 0
  for k, group in ipairs(self.groups) do
    for _, dual in ipairs(self.singles[k] and {} or y[k]) do
      pull, size = pull + operator.apply(group.A, dual, true), size + dual:norm()
    end
  end
  pull = (1 - set) * pull
  for k, group in ipairs(self.groups) do
    local S = HOLDS[group.kind] and self.singles[k]
    if S then
      local dual = -operator.apply(S, pull) * arrays.reciprocal(operator.row_squares(S))
      self.model.terms[k]:atoms(multipliers[k])[1]:certify(group.b, dual)
      y[k][1], pull = y[k][1] + dual, pull + operator.apply(S, dual, true)
    end
  end
  return arrays.abs(pull) * self.scale - 1e-13 * size
end

---@param multipliers number[]
---@param tolerance number
---@return table? nil if the columns in use are not few
function WorkingSet:solve(multipliers, tolerance)
  local set, pull, steps = self.used, self.pull, 0
  for round = 1, MOST_ROUNDS do
    local wanted = arrays.where(pull, 0)
    local intake = math.min(#wanted, math.floor(LEAST_INTAKE + set:sum() / 2))
    wanted = wanted:take(arrays.rows(arrays.order(-pull:take(wanted)), 0, intake))
    set = arrays.sign(set + arrays.accumulate(arrays.ones(intake), wanted, #set))
    local found = set:sum() > 0 and set:sum() <= #set / 2 and self:restricted(set, multipliers, tolerance)
    if not found then return nil end
    local used = arrays.sign(self.free + arrays.abs(found.z))
    pull, steps = self:resist(found.y, set, multipliers), steps + found.steps
    if pull:max() <= 0 then
      self.used, self.pull, found.steps = used, set - used, steps
      return found
    end
    set = round <= PRUNED_ROUNDS and used or set
  end
  return nil
end

---@param flat Flat
---@param model Model
---@return WorkingSet?
---@return string?
local function recognize(flat, model)
  local size = flat.size
  local self = setmetatable({ model = model, groups = flat.groups, singles = {} }, WorkingSet)
  local held, squares, pull = arrays.zeros(size), arrays.zeros(size), arrays.zeros(size)
  local rows, penalized, filled = 0, false, false
  for k, group in ipairs(flat.groups) do
    if group.kind == "cone" or group.kind == "max" then return nil end
    local S = (HOLDS[group.kind] or group.kind == "squared") and arrays.largest(group.b) == 0
    self.singles[k] = S and as_selection(group.A) or nil
    if not self.singles[k] then
      squares, pull = squares + operator.column_squares(group.A), pull + operator.apply(group.A, group.b, true)
      -- Rows that keep near a diagonal have a cheap factor as it is.
      filled = filled or operator.is_dense(group.A) or operator.width(group.A) > size / 2 and #group.b > LEAST_INTAKE
      rows = rows + (group.role == "loss" and #group.b or 0)
    elseif HOLDS[group.kind] then
      held, penalized = held + operator.column_squares(group.A), penalized or group.kind == "absolute"
    end
  end
  self.free, self.scale = 1 - arrays.sign(held), arrays.reciprocal(arrays.sqrt(squares))
  self.used, self.pull = self.free, arrays.abs(pull) * self.scale
  if not filled or self.free:sum() > size / 4 or not penalized and rows > size / 2 then return nil end
  return self, "on the columns that are not held at zero, which are few"
end

---@param model Model
---@return boolean
local function likely(model)
  local size = 0
  for _, block in ipairs(model.blocks) do
    size = size + block.size
  end
  return size >= MANY_COLUMNS
end

return { accepts = Specialist.accepting { name = "interior_point", likely = likely, recognize = recognize } }
