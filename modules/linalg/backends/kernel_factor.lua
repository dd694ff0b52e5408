-- The kernel back end at one set of weights; kernel.lua has the equations. With Pi the smoother's map from y to c,
-- a solves K a = h + lambda Y'Pi y for K = E + lambda Y'Pi Y, and all that a rule asks for follows from Gram matrices
-- of [Y y]. K is positive definite in beta and negative definite in nu.
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local eliminate = require "linalg.backends.kernel_saddle"
local lazy = require "base.lazy"
local operator = require "linalg.operator"

---The border, as a smoother sees it.
---@class Border
---@field Y Array
---@field E Array
---@field solve fun(h: Array): Array K^-1 h
---@field correct fun(r: Array, s: Array): Array, Array the c and a that leave the residuals r and s, by Pi

---A function of the kernel's block in its own coefficients.
---@class Natural
---@field z Array
---@field norm number

---@class KernelFactor: Factor
---@field backend KernelBackend
---@field merged Merged
---@field smoothing Inverse
---@field lambda number
---@field E Array
---@field grams table<integer, Array> each short slab's part of E
---@field bend Array lambda times the slope of K along lambda
---@field rank integer of the long rows
---@field within Border
---@field inverted fun(): Array K^-1
local KernelFactor = require "base.class"()

-- Equal sites ask for different values if their scatter is above this share of the data's squares: rounding's is 1e-32.
local CONTRADICTION = 1e-18

---@param backend KernelBackend
---@param merged Merged
---@param weights Weights
---@return Array E, table<integer, Array> grams
local function border_matrix(backend, merged, weights)
  local q, size = merged.q, merged.Y.cols
  local E, grams = arrays.zeros(size, size), {}
  for _, part in ipairs(backend.short) do
    local k = part.k
    grams[k] = merged.grams[k] or dense.gram(operator.scale_rows(part.X, Factor.roots(weights[k])))
    arrays.place(E, grams[k], 0, 0, 1)
  end
  arrays.place(E, merged.coupling, q, 0)
  arrays.place(E, merged.coupling:t(), 0, q)
  arrays.place(E, -merged.reach, q, q)
  local at = q
  for _, k in ipairs(backend.long) do
    local count = backend.slabs[k].A.rows
    if not backend.slabs[k].hard then
      arrays.place(E, arrays.scale_rows(arrays.eye(count), arrays.ones(count) / weights[k]), at, at, -1)
    end
    at = at + count
  end
  return E, grams
end

---@param backend KernelBackend
---@param merged Merged
---@param weights Weights
---@param smoothing? Inverse
---@return KernelFactor?
function KernelFactor.new(backend, merged, weights, smoothing)
  if not smoothing then return nil end
  local Y, lambda = merged.Y, smoothing.lambda
  local E, grams = border_matrix(backend, merged, weights)
  local T, Q = E, E
  if Y.cols > 0 then
    T, Q = smoothing.grams(Y)
  end
  local solve, logdet, rank = eliminate(E + lambda * T, merged.q)
  if not solve then return nil end
  local smoothed = lazy(function() return Y.cols > 0 and smoothing.apply(Y) or Y end)
  ---@param r Array
  ---@param s Array
  ---@return Array c, Array a
  local function correct(r, s)
    if Y.cols == 0 then return smoothing.apply(r), s end
    local a = solve(s + lambda * dense.product(smoothed(), r, true))
    return smoothing.apply(r) - smoothed() * a, a
  end
  local self = setmetatable({
    backend = backend,
    merged = merged,
    slabs = backend.slabs,
    weights = table.move(weights, 1, #weights, 1, {}),
    smoothing = smoothing,
    lambda = lambda,
    E = E,
    grams = grams,
    bend = lambda * T - Q,
    rank = rank,
    logdet = smoothing.logdet + logdet,
    within = { Y = Y, E = E, solve = solve, correct = correct },
    inverted = lazy(function() return solve(arrays.eye(Y.cols)) end),
    count = backend.shape.interpolates and #merged.centers or nil,
  }, KernelFactor)
  if backend.shape.interpolates then self.weights[backend.penalty] = lambda end
  for _, k in ipairs(backend.long) do
    if backend.slabs[k].hard then self.weights[k] = 1 end
  end
  function self.project(e, g) return self:projected(e, g) end
  return self
end

---A vector over the border's own columns, as one over a.
---@param v Array
---@return Array
function KernelFactor:padded(v) return arrays.place(arrays.zeros(self.merged.Y.cols), v, 0, 0) end

---@param side MergedSide
---@return Array h
function KernelFactor:border_side(side)
  local h = arrays.place(arrays.zeros(self.merged.Y.cols), side.open, self.merged.q, 0)
  for _, part in ipairs(self.backend.short) do
    local within = self.merged.within[part.k]
    if within.cols > 0 then
      arrays.place(h, dense.product(within, self.weights[part.k] * side.within[part.k], true), 0, 0, 1)
    end
  end
  return h
end

---@param a Array
---@return Array beta, Array nu
function KernelFactor:parts(a)
  local q = self.merged.q
  return arrays.rows(a, 0, self.backend.D.cols), arrays.rows(a, q, #a - q)
end

---@param side MergedSide
---@return Array a, Array T, Array Q the Gram matrices of [Y y]
function KernelFactor:border_fit(side)
  local T, Q = self.smoothing.grams(side.columns)
  local size = T.rows - 1
  return self.within.solve(self:border_side(side) + self.lambda * arrays.rows(T:col(size + 1), 0, size)), T, Q
end

---y - Y a: what is left for the function to fit.
---@param sides Array[]
---@return Array
function KernelFactor:adjusted(sides)
  local side = self.backend:side(self.merged, sides)
  return side.y - self.merged.Y * self:border_fit(side)
end

---Each short slab's residuals. Taken from c, they are free of the rounding that a great weight would magnify.
---@param side MergedSide
---@param c Array
---@param a Array
---@param merging? boolean whether rows are taken for their centers' means
---@return table<integer, Array>
function KernelFactor:residuals(side, c, a, merging)
  local merged = self.merged
  local beta, nu = self:parts(a)
  local pushed = merged.Y * arrays.place(arrays.zeros(#a), nu, merged.q, 0)
  local misfit = arrays.accumulate(self.lambda * c / merged.ordered + pushed, merged.centers, #merged.omega)
  local residuals = {}
  for _, part in ipairs(self.backend.short) do
    local r = merged.within[part.k] * beta - side.within[part.k]
    if merging then r = 0 * r end
    residuals[part.k] = part.F and r - operator.apply(part.F, misfit) or r
  end
  return residuals
end

---The values at all the block's centers, and the function in its own coefficients.
---@param backend KernelBackend
---@param merged Merged
---@param smoothed Smoothed
---@return Array f, Natural
function KernelFactor.spread(backend, merged, smoothed)
  local n, centers = #merged.omega, merged.centers
  local z = arrays.stack { arrays.accumulate(smoothed.c, centers, n), smoothed.d }
  local f = arrays.accumulate(smoothed.values, centers, n)
  if #centers < n then
    local idle = arrays.zeros_of(merged.omega)
    f = f + arrays.accumulate(backend.shape.block:at_centers(z, idle), idle, n)
  end
  return f, { z = z, norm = smoothed.norm }
end

---The loss at the centers comes from Gram matrices alone. Only its division among several slabs needs the residuals.
---@param sides Array[]
---@return Estimate?
function KernelFactor:fit(sides)
  local backend, merged, lambda = self.backend, self.merged, self.lambda
  local side = backend:side(merged, sides)
  local interpolates = backend.shape.interpolates
  if interpolates and not merged.smoother:interpolates(self.smoothing, side.y) then return nil end
  local a, T, Q = self:border_fit(side)
  local beta, nu = self:parts(a)
  local blend = arrays.stack { -a, arrays.ones(1) }
  local pulled, squares = T * blend, blend:dot(Q * blend)
  local misfit = squares + nu:dot(merged.reach * nu + 2 * lambda * arrays.rows(pulled, merged.q, #nu))
  local values = arrays.zeros(#self.slabs):totable()
  values[backend.penalty] = math.max(lambda * blend:dot(pulled) - squares, 0)
  for _, part in ipairs(backend.short) do
    local k = part.k
    local left = #beta > 0 and merged.within[k] * beta - side.within[k] or side.within[k]
    if not interpolates then values[k] = self.weights[k] * arrays.squares(left) end
    if part.F then
      values[k] = values[k] + math.max(misfit, 0)
      misfit = 0
    end
  end
  local c = lazy(function() return self.smoothing.apply(side.y - merged.Y * a) end)
  if backend.several and not interpolates then
    for k, r in pairs(self:residuals(side, c(), a)) do
      values[k] = self.weights[k] * arrays.squares(r)
    end
  end
  ---@return Array
  local function x()
    local f = side.y - merged.Y * a - lambda * c() / merged.ordered
    if #f == #merged.omega then return arrays.stack { arrays.accumulate(f, merged.centers, #f), beta } end
    return arrays.stack { (KernelFactor.spread(backend, merged, merged.smoother:realize(c(), f))), beta }
  end
  return { values = values, x = x, residuals = function() return self:residuals(side, c(), a, interpolates ~= nil) end }
end

---How many of the border's unknowns a slab determines; for the kernel's norm, beyond those that the smoother counts.
---@param k integer
---@return number
function KernelFactor:border_trace(k)
  if self.slabs[k].long then return k == self.backend.long[1] and self.rank or 0 end
  local part = k == self.backend.penalty and self.bend or self.grams[k]
  if part.rows == 0 then return 0 end
  return arrays.row_products(arrays.cut(self.inverted(), 0, 0, part.rows, part.rows), part):sum()
end

---@param k integer
---@return number
function KernelFactor:trace(k)
  local F = self.backend.F[k]
  if F and self.backend.several then return F.rows - self:slack_of(k):sum() end
  if F then return self:edf { [k] = true } end
  local own = k == self.backend.penalty and self.smoothing.rdf() or 0
  return own + self:border_trace(k)
end

---The degrees of freedom, were the smoother to interpolate.
---@param data table<integer, boolean>
---@return number
function KernelFactor:most_edf(data)
  local total = #self.merged.centers + self.backend.D.cols
  for k in ipairs(self.slabs) do
    if not data[k] then total = total - self:border_trace(k) end
  end
  return total
end

---@param data table<integer, boolean>
---@return number
function KernelFactor:edf(data) return self:most_edf(data) - self.smoothing.rdf() end

---The same from the full system, in a form that does not hold the factor.
---@param data table<integer, boolean>
---@return fun(precision?: number): number
function KernelFactor:later_edf(data)
  local most = self:most_edf(data)
  local rdf = self.merged.smoother:later_rdf(self.lambda)
  return function(precision) return most - rdf(precision) end
end

---Rows less edf, which near interpolation the subtraction would lose.
---@param data table<integer, boolean>
---@param rows integer
---@return number
function KernelFactor:rdf(data, rows) return rows - self:most_edf(data) + self.smoothing.rdf() end

---1 less the leverage of each row of a short slab.
---@param k integer
---@return Array
function KernelFactor:slack_of(k)
  local merged, lambda, n = self.merged, self.lambda, #self.merged.omega
  local soft, w = lambda / merged.ordered, self.weights[k]
  local F = self.backend.F[k]
  local moved = arrays.place(arrays.zeros(self.slabs[k].A.rows, merged.Y.cols), merged.within[k], 0, 0)
  local slack = arrays.ones(moved.rows)
  if F then
    local inverse = arrays.reciprocal(merged.omega)
    local loose = arrays.accumulate(soft * self.smoothing.diagonal(), merged.centers, n)
    local others = merged.shared[k] * (1 - w * operator.row_squares(F, inverse))
    if self.backend.shape.interpolates then others = 0 * others end
    slack = others + w * operator.row_squares(F, loose * inverse)
  end
  if F and merged.Y.cols > 0 then
    local R = arrays.scale_rows(self.smoothing.apply(merged.Y), soft)
    arrays.place(R, arrays.cut(merged.Y, 0, merged.q, R.rows, R.cols - merged.q), 0, merged.q, -1)
    moved = moved + operator.apply(F, arrays.accumulate(R, merged.centers, n))
  end
  return slack - w * arrays.row_products(dense.product(moved, self.inverted()), moved)
end

---For a slab's rows: the residual, and 1 less the leverage.
---@param k integer
---@param estimate Estimate|{ residuals: function }
---@return Array, Array
function KernelFactor:leverages(k, estimate) return estimate.residuals()[k], self:slack_of(k) end

---For the weighted rows B: x and v = B x + e, with B'v + g = 0. The norm's part of v is lambda c over its root.
---@param e Array
---@param g Array
---@return Array, Array
function KernelFactor:projected(e, g)
  local backend, merged = self.backend, self.merged
  local n, centers = #merged.omega, merged.centers
  local roots, parts, open, at = {}, {}, { arrays.zeros(0) }, 0
  g = -g
  for k, slab in ipairs(self.slabs) do
    roots[k] = Factor.roots(self.weights[k])
    parts[k] = arrays.rows(e, at, slab.A.rows)
    at = at + slab.A.rows
    if slab.long then
      open[#open + 1] = -parts[k] / roots[k]
    else
      arrays.place(g, operator.apply(slab.A, roots[k] * parts[k], true), 0, 0, -1)
    end
  end
  local on_centers = g:take(centers)
  local y = on_centers / merged.ordered
  local h = self:padded(arrays.rows(g, n, #g - n)) - dense.product(merged.Y, on_centers, true)
  arrays.place(h, arrays.stack(open), merged.q, 0, 1)
  local smoothed = merged.smoother:step(self.smoothing, self.within, y, h)
  local beta, nu = self:parts(smoothed.a)
  local x = arrays.stack { (KernelFactor.spread(backend, merged, smoothed)), beta }
  at = 0
  for k, slab in ipairs(self.slabs) do
    if k == backend.penalty then
      parts[k] = arrays.accumulate(self.lambda * smoothed.c, centers, n) / roots[k]
    elseif slab.long then
      parts[k] = arrays.rows(nu, at, slab.A.rows) / roots[k]
      at = at + slab.A.rows
    else
      parts[k] = parts[k] + roots[k] * operator.apply(slab.A, x)
    end
  end
  return x, arrays.stack(parts)
end

---How far x misses the equalities, relative to their size. An interpolant's can only contradict each other.
---@param x Array
---@param sides Array[]
---@param side MergedSide
---@return number
function KernelFactor:violation(x, sides, side)
  local missed, size = 0, arrays.squares(side.y, self.merged.ordered) / #side.y
  for _, k in ipairs(self.backend.long) do
    local A = self.slabs[k].A
    missed = missed + arrays.squares(operator.apply(A, x) - sides[k])
    size = size + arrays.squares(sides[k]) + operator.column_squares(A):sum() * arrays.squares(x) / #x
  end
  if self.backend.shape.interpolates == "equality" then
    for k, within in pairs(side.within) do
      if arrays.squares(within) > CONTRADICTION * arrays.squares(sides[k]) then return 1 end
    end
  end
  return missed > 0 and math.sqrt(missed / size) or 0
end

---The answer, refined against kernel sums.
---@param sides Array[]
---@return Solved
function KernelFactor:solved(sides)
  local backend, merged = self.backend, self.merged
  local side = backend:side(merged, sides)
  local smoothed = merged.smoother:solve(self.smoothing, self.within, side.y, self:border_side(side))
  local f, natural = KernelFactor.spread(backend, merged, smoothed)
  local x = arrays.stack { f, (self:parts(smoothed.a)) }
  local data, notes = {}, smoothed.notes or {}
  for k, slab in ipairs(self.slabs) do
    data[k] = slab.data
  end
  local rss, repeats = 0, -#merged.centers + merged.q - backend.D.cols
  local residuals = self:residuals(side, smoothed.c, smoothed.a)
  for _, part in ipairs(backend.short) do
    if data[part.k] then rss = rss + self.weights[part.k] * arrays.squares(residuals[part.k]) end
    if part.F then repeats = repeats + part.F.entries end
  end
  if repeats > 0 and backend.D.cols == 0 then
    table.insert(notes, 1, ("%d rows repeat an earlier site and were merged with it"):format(repeats))
  end
  return {
    x = x,
    natural = natural,
    gap = assert(smoothed.gap),
    violation = self:violation(x, sides, side),
    steps = assert(smoothed.steps),
    method = smoothed.method,
    notes = notes,
    trouble = smoothed.trouble,
    stiff = smoothed.stiff,
    rss = not smoothed.truncated and rss or nil,
    edf = self:later_edf(data),
    uncertainty = require "linalg.backends.kernel_posterior"(self, smoothed.norm, repeats > 0),
  }
end

return KernelFactor
