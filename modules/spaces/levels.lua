-- A value for each distinct label. Under a regularizer a new label has the value 0 and the prior's variance.
local Basis = require "spaces.basis"
local Labels = require "spaces.labels"
local NewLabels = require "spaces.new_labels"
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@class LevelsBasis: Basis
---@field labels Labels[]
---@field open boolean whether it takes new labels
local Levels = Basis.class "levels"
Levels.dimension = 1
Levels.constant = 0
Levels.periods = {}
Levels.regularizers = { ridge = true, shape = true }

---@param labels Labels
---@param open boolean
---@return LevelsBasis
local function new(labels, open)
  local self = { labels = { labels }, size = labels.count, open = open }
  return setmetatable(self, Levels)
end

---@return table
function Levels.options() return {} end

---@return boolean
function Levels.takes_text() return true end

---@param _options table
---@param use Use
---@return LevelsBasis
function Levels.bind(_options, use)
  if use.sites.cols ~= 1 then
    check.fail(
      "space.levels takes one column of labels, not %d; a space.product of levels crosses them",
      use.sites.cols
    )
  end
  use.cache.labels = use.cache.labels or Labels.of(use, 1)
  return new(use.cache.labels, #use.penalties > 0)
end

---@return integer
function Levels.row_cost() return 2 end

---@param X Array
---@param orders? Functional
---@return Sparse
function Levels:design(X, orders)
  if orders then Labels.refuse_derivative() end
  return self.labels[1]:indicators(X, self.open)
end

---@param X Array
---@return Array
function Levels:within(X) return self.open and X or Basis.within(self, X) end

---@return Array, Array
function Levels:polynomials() return arrays.ones(self.size, 1), arrays.ones(1) end

function Levels.breaks() Labels.refuse_derivative() end

---The values, or their differences in the order of the labels.
---@param order integer
---@return Operator
function Levels:shape(order)
  if order > 1 then check.fail "labels have an order but no distances, so their values cannot be convex or concave" end
  return operator.difference(self.size, order)
end

---@return (fun(variance: number): Kriging)?
function Levels:remainder()
  if not self.open then return nil end
  local labels = self.labels[1]
  return function(variance)
    return NewLabels.new(labels, variance) --[[@as Kriging]]
  end
end

---@param i integer
---@return string
function Levels:label(i) return self.labels[1]:spelt(i) end

---@return string
function Levels:describe() return ("%d level%s"):format(self.size, self.size == 1 and "" or "s") end

---@return table
function Levels:saved() return { levels = self.labels[1]:listed(), open = self.open } end

---@param saved Saved
---@return LevelsBasis
function Levels.restore(saved) return new(Labels.restore(saved), saved:boolean "open") end

return Levels
