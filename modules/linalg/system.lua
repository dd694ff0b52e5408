-- A weighted least-squares problem, min sum_k a_k |A_k z - b_k|^2 subject to equalities, ready to be factored for
-- any multipliers a. This is the one interface to the dense, banded and sparse back ends.
local Layout = require "linalg.layout"
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"
local operator = require "linalg.operator"
local plan = require "linalg.plan"

---@class SystemSetting
---@field blocks Basis[]
---@field groups Group[]
---@field main integer the group that the others' multipliers are relative to
---@field carriers integer[] blocks that could carry a constant, in the order of their claim
---@field mean? fun(block: integer): Array needed where there are carriers
---@field solves integer how many factorizations to expect
---@field leverages? boolean whether each will be asked for the leverage of every row
---@field rcond? number asks for the truncated singular value decomposition

---@class System
---@field setting SystemSetting
---@field plan Plan
---@field groups Group[] the setting's, with weights on the equalities
---@field layout Layout
---@field backend Backend
---@field reference number[] multipliers at which the groups weigh about the same
---@field definite boolean whether the penalties' null space is known to be just the free columns
---@field unknowns integer
---@field sure boolean whether the structured block is known to have full rank
---@field stiffness number how many times more than the rest equalities weigh
local System = require "base.class"()

local STIFFNESS = { dense = 1e10, truncated = 1e6, banded = 1e12, sparse = 1e6 }
local MOST_DENSE = 5000

---For each group, the multiplier that makes its typical column as large as the data's there.
---@param groups Group[] without weights
---@param main integer
---@return number[] reference, table<integer, Array> diagonal by block
local function balance(groups, main)
  local squares, data, reference, diagonal = {}, {}, {}, {}
  for k, group in ipairs(groups) do
    squares[k] = {}
    for i, piece in ipairs(group.role ~= "equality" and group.pieces or {}) do
      squares[k][i] = operator.column_squares(piece.A)
      if k == main or group.role == "loss" then data[piece.block] = (data[piece.block] or 0) + squares[k][i] end
    end
  end
  for k, group in ipairs(groups) do
    reference[k] = 1
    for i, own in ipairs(squares[k]) do
      local j, touched = group.pieces[i].block, arrays.where(own, 0)
      if group.role == "penalty" and k ~= main and data[j] and #touched > 0 then
        local ratio = data[j]:take(touched):mean() / math.exp(arrays.log(own:take(touched)):mean())
        reference[k] = ratio > 0 and ratio or reference[k]
      end
    end
    for i, own in ipairs(squares[k]) do
      local j = group.pieces[i].block
      diagonal[j] = (diagonal[j] or 0) + reference[k] * own
    end
  end
  return reference, diagonal
end

---The equalities with weights that make each about as stiff as the rest of the problem is along it.
---@param group Group
---@param diagonal table<integer, Array>
---@return Group
local function level(group, diagonal)
  local softness = arrays.zeros(#group.b)
  for _, piece in ipairs(group.pieces) do
    local known = diagonal[piece.block] or arrays.ones(piece.A.cols)
    local filled = known + (known:max() > 0 and known:mean() or 1) * (1 - arrays.sign(known))
    softness = softness + operator.column_squares(operator.transpose(piece.A), 1 / filled)
  end
  return { role = "equality", pieces = group.pieces, b = group.b, weights = arrays.reciprocal(softness) }
end

---@param group Group
---@param chosen Plan
---@param long? boolean
---@param blocks Basis[]
---@return Group
local function shortened(group, chosen, long, blocks)
  local short
  if group.reweighted or long or chosen.method == "sparse" or chosen.method == "banded" and not chosen.main then
    short = compress.weigh(group)
  elseif chosen.method == "banded" then
    short = compress.banded(group, chosen.main --[[@as integer]], blocks[chosen.main].order)
  else
    short = compress.dense(group, chosen.method == "truncated")
  end
  return { role = group.role, definite = group.definite, pieces = short.pieces, b = short.b, noise = short.noise }
end

---The back end for some slabs in this system's coordinates.
---@param slabs Slab[]
---@param sizes? Array
---@return Backend
function System:backend_for(slabs, sizes)
  local method, layout = self.plan.method, self.layout
  if method == "truncated" then return require("linalg.backends.truncated").new(slabs, self.setting.rcond) end
  if layout.inner > 0 then return require("linalg.backends." .. method).new(slabs, layout.inner, sizes) end
  require("base.native").check_memory(40.0 * layout.size ^ 2, ("a dense problem in %d unknowns"):format(layout.size))
  return require("linalg.backends.dense").new(slabs)
end

---@param setting SystemSetting
---@param chosen? Plan
---@return System
function System.new(setting, chosen)
  local blocks, groups, short, p = setting.blocks, { table.unpack(setting.groups) }, {}, 0
  chosen = chosen or setting.rcond and plan.dense() or plan.choose(blocks, groups, setting.solves, setting.leverages)
  if setting.rcond then chosen.method = "truncated" end
  for _, block in ipairs(blocks) do
    p = p + block.size
  end
  local self =
    setmetatable({ setting = setting, plan = chosen, groups = groups, definite = true, unknowns = p }, System)
  for k, group in ipairs(groups) do
    short[k] = group.role == "equality" and group or shortened(group, chosen, chosen.long[k], blocks)
    self.definite = self.definite and group.definite ~= false
  end
  local diagonal
  self.reference, diagonal = balance(short, setting.main)
  for k, group in ipairs(groups) do
    if group.role == "equality" then
      groups[k] = level(group, diagonal)
      short[k] = shortened(groups[k], chosen, chosen.long[k], blocks)
    end
  end
  local layout = Layout.new(blocks, short, chosen, setting.carriers)
  if chosen.method == "dense" and not self.definite then
    layout:find_null_space()
    self.definite = true
  end
  layout:share_constants(setting.mean)
  if chosen.method ~= "truncated" then layout:drop_undetermined() end
  self.layout, self.stiffness = layout, STIFFNESS[chosen.method]
  local sure = self.definite and #arrays.where(layout:free(), 0, layout.inner) == 0
  local sizes = not sure and arrays.rows(arrays.sqrt(layout:squares "loss"), 0, layout.inner) or nil
  self.backend, self.sure = self:backend_for(layout.slabs, sizes), sure or layout.inner == 0
  return self
end

---Whether the dense back end, which can find any rank, would be a change, and the problem is small enough for it.
---@return boolean
function System:fits_densely()
  return (self.plan.method == "banded" or self.plan.method == "sparse") and self.unknowns <= MOST_DENSE
end

---The same problem on the dense back end, if it fits.
---@return System?
function System:densely() return self:fits_densely() and System.new(self.setting, plan.dense()) or nil end

---The multipliers of all groups, given those of the losses and penalties.
---@param multipliers number[]
---@return number[]
function System:with_equalities(multipliers)
  local all, most = {}, 0
  for k, group in ipairs(self.groups) do
    if group.role ~= "equality" then most = math.max(most, multipliers[k] / self.reference[k]) end
  end
  for k, group in ipairs(self.groups) do
    all[k] = group.role == "equality" and self.stiffness * (most > 0 and most or 1) or multipliers[k]
  end
  return all
end

---@param multipliers number[]
---@return Factor?
function System:factor(multipliers) return self.backend:factor(self:with_equalities(multipliers)) end

---A back end that makes every multiplier cheap after one decomposition, if the problem has the form for it.
---@return SpectralBackend?
function System:spectral()
  local groups, main, layout = self.groups, self.setting.main, self.layout
  local penalty = groups[3 - main]
  if #groups ~= 2 or groups[main].role ~= "loss" or penalty.role ~= "penalty" or not self.definite then return nil end
  local rows, dense = layout.slabs[main].A.rows, self.plan.method == "dense" or self.plan.long[main]
  if
    not dense
    or self.plan.method == "sparse"
    or arrays.largest(penalty.b) > 0
    or math.min(rows, layout.size) > 3000
  then
    return nil
  end
  return require("linalg.backends.spectral").new(layout.slabs, main, layout:free())
end

return System
