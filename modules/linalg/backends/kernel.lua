-- Least squares with a block whose penalty is a kernel's norm, solved in its dual form, and a dense border.
--
-- The block is a function's values f at its centers, and x = (f, beta). Each short row takes at most one value:
-- F f + X beta - b. Merged by center they have the weights Omega, the mean border rows M and the mean data y; what is
-- left within the centers is X~ beta - b~. Long rows C f + D beta = e have multipliers nu. With Y = [M, Omega^-1 C'],
-- a = (beta, nu) and f = G c + P d:
--
--     (G + lambda / Omega) c + P d + Y a = y,     P'c = 0,     E a - lambda Y'c = h.
--
-- The block's smoother solves the first two for any right side, and kernel_factor.lua eliminates a.
local KernelFactor = require "linalg.backends.kernel_factor"
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---What solves (G + lambda / w) c + P d = y on some centers. Its vectors are in its own order.
---@class Smoother
---@field order Array of the centers
---@field nullity integer columns of P
---@field inexact? boolean
---@field least_lambda fun(self: Smoother): number stands for 0 in a score
---@field limits fun(self: Smoother, y: Array): Limits
---@field at fun(self: Smoother, lambda: number, final?: boolean): Inverse?
---@field interpolates fun(self: Smoother, inverse: Inverse, y: Array): boolean whether it could, within its tolerance
---@field step fun(self: Smoother, inverse: Inverse, border: Border, y: Array, h: Array): Smoothed roughly
---@field solve fun(self: Smoother, inverse: Inverse, border: Border, y: Array, h: Array): Smoothed
---@field realize fun(self: Smoother, c: Array, values: Array): Smoothed the function with these c, near those values
---@field later_rdf fun(self: Smoother, lambda: number): fun(precision?: number): number of the full system
---@field kriging fun(self: Smoother, lambda: number): fun(scale: number, seen?: Seen): Kriging
---@field sharpen? fun(self: Smoother, lambda: number, y: Array, demand: Demand, solvable: fun(): boolean): boolean

---The map Pi from y to c at one lambda, or an approximation of it.
---@class Inverse
---@field lambda number
---@field logdet number of G + lambda / w, times P'w P
---@field apply fun(Y: Array): Array
---@field grams fun(Y: Array): Array, Array Y'Pi Y, and the weighted Gram matrix of the residuals lambda Pi Y / w
---@field rdf fun(): number the trace of lambda Pi / w: the centers less the degrees of freedom
---@field diagonal fun(): Array of Pi

---@class Smoothed
---@field c Array
---@field d Array the polynomial's own coefficients
---@field a Array
---@field values Array G c + P d
---@field norm number c'G c
---@field steps? integer
---@field gap? number
---@field method? string
---@field notes? string[]
---@field trouble? string
---@field stiff? fun(at_least: boolean): string? the trouble, if rounding kept a search from a smaller lambda
---@field truncated? boolean whether it does not meet its equations on purpose

---The rows merged by center, under some weights.
---@class Merged
---@field weights Weights of the slabs that take the function's values
---@field omega Array by center; 0 at one that no row uses
---@field centers Array those in use, in the smoother's order
---@field smoother Smoother
---@field ordered Array omega in that order
---@field Y Array in that order
---@field q integer columns of M: the border's, and one for each center that only long rows use
---@field shared table<integer, Array> by slab, 0 for a row that is alone at its center, and else 1
---@field within table<integer, Array> X~ by short slab
---@field grams table<integer, Array> X~'W X~ of those that take the function's values
---@field coupling Array D - C M
---@field reach Array C Omega^-1 C'
---@field sides table<Array[], MergedSide>

---@class MergedSide
---@field y Array in the smoother's order
---@field columns Array [Y y]
---@field within table<integer, Array> b~
---@field open Array e - C y

---@class KernelShape: BackendShape
---@field block KernelBlock

---@class KernelBackend: Backend
---@field slabs Slab[]
---@field shape KernelShape
---@field penalty integer which slab stands for the kernel's norm
---@field short { k: integer, F?: Sparse, X: Array }[] without F if the slab leaves the function out
---@field F table<integer, Sparse> the same by slab
---@field several boolean whether more than one slab takes the function's values
---@field long integer[]
---@field C Sparse
---@field D Array
---@field merged? Merged
---@field last? { key: string, sides: Array[], solved?: Solved }
local Kernel = require "base.class"()

-- Equalities are exact here, and their weight is not used.
Kernel.stiffness = 1

-- A row is alone at its center if the others' share of the weight is rounding. What it leaves within the center is
-- then exactly 0, however heavy it is.
local ALONE = 4 * arrays.EPSILON

---@param slabs Slab[]
---@param shape KernelShape
---@return KernelBackend
function Kernel.new(slabs, shape)
  local n = shape.inner
  local self = { slabs = slabs, shape = shape, short = {}, long = {}, inexact = shape.block.Smoother.inexact }
  local Cs, Ds = { operator.selection(arrays.zeros(0), n) }, { arrays.zeros(0, slabs[1].A.cols - n) }
  for k, slab in ipairs(slabs) do
    if slab.dual then
      self.penalty = k
    else
      local F, X = Factor.split(slab, n)
      F = operator.sparse(F)
      if slab.long then
        self.long[#self.long + 1] = k
        Cs[#Cs + 1] = F
        Ds[#Ds + 1] = X
      else
        self.short[#self.short + 1] = { k = k, F = F.entries > 0 and F or nil, X = X }
      end
    end
  end
  self.F = {}
  self.several = false
  for _, part in ipairs(self.short) do
    if part.F and next(self.F) then self.several = true end
    self.F[part.k] = part.F
  end
  self.C = operator.stack(Cs)
  self.D = arrays.stack(Ds)
  return setmetatable(self, Kernel)
end

---The weighted mean at each center of something that each row has.
---@param weights Weights
---@param omega Array
---@param of fun(part: table): Array
---@return Array
function Kernel:means(weights, omega, of)
  local total
  for _, part in ipairs(self.short) do
    if part.F then
      local weighted = operator.dense(operator.scale_rows(of(part), weights[part.k]))
      local sums = operator.apply(part.F, weighted, true)
      total = total and total + sums or sums
    end
  end
  return arrays.scale_rows(total, arrays.reciprocal(omega))
end

---A center that only long rows use gets a row of usual weight, and a column in M that takes that row's say away.
---@param weights Weights
---@return Merged
function Kernel:merge(weights)
  local n = self.shape.inner
  local omega = arrays.zeros(n)
  for _, part in ipairs(self.short) do
    local w = weights[part.k]
    if part.F and type(w) == "number" then
      arrays.place(omega, operator.column_squares(part.F), 0, 0, w)
    elseif part.F then
      arrays.place(omega, operator.column_squares(part.F, w --[[@as Array]]), 0, 0, 1)
    end
  end
  local M = self:means(weights, omega, function(part) return part.X end)
  local merged = { weights = weights, shared = {}, within = {}, grams = {}, sides = setmetatable({}, { __mode = "k" }) }
  for _, part in ipairs(self.short) do
    local within = part.X
    if part.F then
      local others = 1 - weights[part.k] * operator.row_squares(part.F, arrays.reciprocal(omega))
      merged.shared[part.k] = arrays.sign(arrays.positive_part(others - ALONE))
      within = arrays.scale_rows(part.X - operator.apply(part.F, M), merged.shared[part.k])
    end
    merged.within[part.k] = within
    merged.grams[part.k] = part.F and dense.gram(operator.scale_rows(within, Factor.roots(weights[part.k])))
  end
  local N = arrays.zeros(n, 0)
  if self.C.rows > 0 then
    local bare = arrays.where(arrays.is_zero(omega) * operator.column_squares(self.C), 0)
    omega = omega + arrays.typical(omega) * arrays.marks(bare, n)
    M = arrays.beside { M, operator.dense(operator.placement(bare, n)) }
    N = arrays.scale_rows(operator.dense(operator.transpose(self.C)), arrays.reciprocal(omega))
  end
  merged.omega = omega
  local shape = self.shape
  local passing = type(weights[1]) ~= "number"
  -- A search needs each slab's trace, which among several comes from the leverages.
  if self.several and shape.solves > 1 and not passing then shape = copy(shape, { leverages = true }) end
  merged.smoother, merged.centers = shape.block:smoother(omega, shape, passing)
  merged.ordered = omega:take(merged.centers)
  merged.q = M.cols
  merged.Y = arrays.beside({ M, N }):take(merged.centers)
  merged.coupling = arrays.place(-operator.apply(self.C, M), self.D, 0, 0, 1)
  merged.reach = operator.apply(self.C, N)
  return merged
end

---A search changes only the penalties' weights, and so keeps one merger.
---@param weights Weights
---@return Merged
function Kernel:merged_for(weights)
  local same = self.merged ~= nil
  for _, part in ipairs(self.short) do
    same = same and (not part.F or self.merged.weights[part.k] == weights[part.k])
  end
  if not same then
    self.merged = nil
    self.merged = self:merge(weights)
  end
  return self.merged
end

---@param merged Merged
---@param sides Array[]
---@return MergedSide
function Kernel:side(merged, sides)
  if merged.sides[sides] then return merged.sides[sides] end
  local y = self:means(merged.weights, merged.omega, function(part) return sides[part.k] end)
  local side = { y = y:take(merged.centers), within = {} }
  side.columns = arrays.beside { merged.Y, side.y }
  for _, part in ipairs(self.short) do
    side.within[part.k] = part.F and merged.shared[part.k] * (sides[part.k] - operator.apply(part.F, y))
      or sides[part.k]
  end
  local goals = { arrays.zeros(0) }
  for i, k in ipairs(self.long) do
    goals[i + 1] = sides[k]
  end
  side.open = arrays.stack(goals) - operator.apply(self.C, y)
  merged.sides[sides] = side
  return side
end

---The norm's rows are f over the root of the kernel's size, where they have a weight each (see losses/atoms/dual.lua).
---@param weights Weights
---@return number
function Kernel:lambda(weights)
  if self.shape.interpolates then return 0 end
  local w = weights[self.penalty]
  return type(w) == "number" and w or w[1] * self.shape.block:kernel_size()
end

---An interpolant is scored at the least lambda.
---@param weights Weights
---@return KernelFactor?
function Kernel:factor(weights)
  local merged = self:merged_for(weights)
  local lambda = self:lambda(weights)
  if self.shape.interpolates then lambda = merged.smoother:least_lambda() end
  return KernelFactor.new(self, merged, weights, merged.smoother:at(lambda))
end

---@param k integer
---@param sides Array[]
---@return Limits?
function Kernel:limits(k, sides)
  if k ~= self.penalty then return nil end
  local merged = self.merged or self:merged_for(arrays.ones(#self.slabs):totable())
  return merged.smoother:limits(self:side(merged, sides).y)
end

---The last answer is kept: a search may have asked for it, to check its approximations.
---@param weights number[]
---@param sides Array[]
---@return Solved?
function Kernel:solve(weights, sides)
  local key = string.pack(("d"):rep(#weights), table.unpack(weights))
  if not (self.last and self.last.key == key and self.last.sides == sides) then
    local merged = self:merged_for(weights)
    local factor = KernelFactor.new(self, merged, weights, merged.smoother:at(self:lambda(weights), true))
    self.last = { key = key, sides = sides, solved = factor and factor:solved(sides) }
  end
  return self.last.solved
end

---@param weights number[]
---@param sides Array[]
---@param demand Demand
---@return boolean
function Kernel:sharpen(weights, sides, demand)
  local merged = self:merged_for(weights)
  if not merged.smoother.sharpen or self.shape.interpolates then return false end
  local factor = self:factor(weights)
  local y = factor and factor:adjusted(sides) or self:side(merged, sides).y
  ---@return boolean
  local function solvable()
    local solved = self:solve(weights, sides)
    return solved ~= nil and not solved.trouble
  end
  local changed = merged.smoother:sharpen(self:lambda(weights), y, demand, solvable)
  if changed then self.last = nil end
  return changed
end

---An iterative method's x and dual variables, as a function: its coefficients, and the x that they really give.
---@param x Array
---@param duals Array[][]
---@param lambda number
---@return Array x, Natural
function Kernel:realize(x, duals, lambda)
  local merged, n = assert(self.merged), self.shape.inner
  local c = duals[self.penalty][1]:take(merged.centers) / (2 * lambda)
  local smoothed = merged.smoother:realize(c, x:take(merged.centers))
  local f, natural = KernelFactor.spread(self, merged, smoothed)
  return arrays.stack { f, arrays.rows(x, n, #x - n) }, natural
end

return Kernel
