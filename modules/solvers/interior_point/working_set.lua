-- Many unknowns, most of which an l1 penalty or a bound holds at zero, under any loss. Each round solves for a few
-- columns alone, and takes in those of the others that are pulled harder than they are held.
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"
local plain = require "spaces.plain"

-- A round takes in half as many columns as it has, and this many more: a solve on fewer costs no less. At that rate
-- the most rounds would reach any size.
local LEAST_INTAKE, MOST_ROUNDS = 50, 40

-- Zeros leave the set in this many rounds. After that it only grows, so that it cannot cycle.
local PRUNED_ROUNDS = 6

-- Unknowns from which a working set of them pays.
local MANY_COLUMNS = 500

-- A set of more than this share of the columns saves less than its rounds cost. The columns that are always in it may
-- take half of that.
local MOST_SHARE = 0.5

-- A pull below this share of the duals' norm is rounding.
local ROUNDING = 1e-13

local HOLDS = { absolute = true, at_least = true, at_most = true }

---@class WorkingSet
---@field model Model
---@field terms FlatRows[]
---@field selections table<integer, Operator> of the terms whose rows are each a multiple of one coefficient
---@field free Array 1 on the columns that nothing holds
---@field scale Array the reciprocal of each column's norm in the other terms
---@field used Array 1 on the free columns, and on those where the last answer was not zero
---@field pull Array on the other columns, at that answer
local WorkingSet = require "base.class"()

---A term on some columns alone, and which of its rows are left.
---@param k integer
---@param columns Array
---@return Term, Array
function WorkingSet:cut(k, columns)
  local selection = self.selections[k]
  local A = operator.take_columns(selection or self.terms[k].A, columns)
  local term = self.model.terms[k]:with { pieces = { { block = 1, A = A } }, coefficients = false, definite = false }
  if not selection then return term, arrays.range(1, A.rows) end
  local rows = arrays.where(operator.row_squares(A), 0)
  return term:take(rows), rows
end

---The duals of a fit's term. A squared term's rows were shortened, so its own come from its residuals.
---@param fit Fit
---@param k integer
---@return Array[] by atom
local function duals_of(fit, k)
  local term = fit.model.terms[k]
  if term.loss.kind ~= "squared" then return fit.y[k] end
  return { 2 * fit.multipliers[k] * (term.weights or 1) * fit:residual(k) }
end

---Solves with every column outside the set at zero.
---@param set Array 1 on its columns
---@param multipliers number[]
---@param tolerance number
---@return { z: Array, y: Array[][], steps: integer, edf: fun(): number }?
function WorkingSet:restricted(set, multipliers, tolerance)
  local columns = arrays.where(set, 0)
  local terms, kept, origins, y = {}, {}, {}, {}
  for k, whole in ipairs(self.terms) do
    local term, rows = self:cut(k, columns)
    y[k] = { arrays.zeros(#whole.b) }
    if #rows > 0 then
      table.insert(terms, term)
      table.insert(kept, multipliers[k])
      table.insert(origins, { k = k, rows = rows })
    end
  end
  local purpose = copy(self.model.purpose, { general = true, bound = false })
  local small =
    self.model:with { blocks = { plain.bind { size = #columns } }, terms = terms, carriers = {}, purpose = purpose }
  local fit = small:solve(kept, tolerance)
  if not fit or fit.infeasible then return nil end
  for place, origin in ipairs(origins) do
    for i, dual in ipairs(duals_of(fit, place)) do
      y[origin.k][i] = arrays.accumulate(dual, origin.rows, #self.terms[origin.k].b)
    end
  end
  return { z = arrays.accumulate(fit.z[1], columns, #set), y = y, steps = fit.steps, edf = fit.later_edf }
end

---Gives the rows that hold the outside columns the duals that resist their pull, as far as those rows can.
---@param y Array[][] updated
---@param set Array
---@param multipliers number[]
---@return Array what is left of the pull, less its rounding
function WorkingSet:resist(y, set, multipliers)
  local pull = arrays.zeros(#set)
  local size = 0
  for k, term in ipairs(self.terms) do
    if not self.selections[k] then
      for _, dual in ipairs(y[k]) do
        pull = pull + operator.apply(term.A, dual, true)
        size = size + dual:norm()
      end
    end
  end
  pull = arrays.is_zero(set) * pull
  for k, term in ipairs(self.terms) do
    local S = self.selections[k]
    if S and HOLDS[term.kind] then
      local dual = -operator.apply(S, pull) * arrays.reciprocal(operator.row_squares(S))
      local atom = self.model.terms[k]:atoms(multipliers[k])[1]
      atom:certify(term.b, dual) -- which moves the duals into their bounds
      y[k][1] = y[k][1] + dual
      pull = pull + operator.apply(S, dual, true)
    end
  end
  return arrays.abs(pull) * self.scale - ROUNDING * size
end

---The set, with the columns that are pulled hardest.
---@param set Array
---@param pull Array
---@return Array
local function enlarged(set, pull)
  local wanted = arrays.where(pull, 0)
  local intake = math.min(#wanted, math.floor(LEAST_INTAKE + set:sum() / 2))
  local hardest = wanted:take(arrays.rows(arrays.order(-pull:take(wanted)), 0, intake))
  return arrays.greater(set, arrays.marks(hardest, #set))
end

---@param multipliers number[]
---@param tolerance number
---@return table? nil if the columns in use are not few
function WorkingSet:solve(multipliers, tolerance)
  local set, pull = self.used, self.pull
  local steps = 0
  for round = 1, MOST_ROUNDS do
    set = enlarged(set, pull)
    if set:sum() == 0 or set:sum() > MOST_SHARE * #set then return nil end
    local found = self:restricted(set, multipliers, tolerance)
    if not found then return nil end
    local used = arrays.sign(self.free + arrays.abs(found.z))
    pull = self:resist(found.y, set, multipliers)
    steps = steps + found.steps
    if pull:max() <= 0 then
      self.used = used
      self.pull = set - used
      found.steps = steps
      return found
    end
    if round <= PRUNED_ROUNDS then set = used end
  end
  return nil
end

---Whether the rows fill a factor. Those that keep near a diagonal have a cheap one as it is, and so have a few long
---ones.
---@param A Operator
---@return boolean
local function fills(A) return operator.is_dense(A) or operator.width(A) > A.cols / 2 and A.rows > LEAST_INTAKE end

---@param flat Flat
---@param model Model
---@return WorkingSet?
---@return string?
local function recognize(flat, model)
  local size = flat.size
  local self = setmetatable({ model = model, terms = flat.terms, selections = {} }, WorkingSet)
  local held, squares, pull = arrays.zeros(size), arrays.zeros(size), arrays.zeros(size)
  local rows = 0
  local penalized, filled = false, false
  for k, term in ipairs(flat.terms) do
    if term.kind == "cone" or term.kind == "max" then return nil end
    if (HOLDS[term.kind] or term.kind == "squared") and arrays.largest(term.b) == 0 then
      self.selections[k] = operator.as_selection(term.A)
    end
    if not self.selections[k] then
      squares = squares + operator.column_squares(term.A)
      pull = pull + operator.apply(term.A, term.b, true)
      filled = filled or fills(term.A)
      if term.role == "loss" then rows = rows + #term.b end
    elseif HOLDS[term.kind] then
      held = held + operator.column_squares(term.A)
      penalized = penalized or term.kind == "absolute"
    end
  end
  self.free = arrays.is_zero(held)
  if not filled or self.free:sum() > MOST_SHARE * size / 2 then return nil end
  -- Bounds alone leave as many columns in use as there are rows.
  if not penalized and rows > MOST_SHARE * size then return nil end
  self.scale = arrays.reciprocal(arrays.sqrt(squares))
  self.used = self.free
  self.pull = arrays.abs(pull) * self.scale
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
