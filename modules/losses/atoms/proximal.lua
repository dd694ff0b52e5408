-- The dual steps of steps.h for smooth atoms. With w = y + rho (A x - b), the new y solves y + rho g*'(y) = w, and
-- its residual t solves t + g'(t) / rho = w / rho.
local arrays = require "linalg.arrays"

local proximal = {}

-- A root is sought until its equation is off by this share of what it was, and one step more. That starts from the
-- last answer, so the error vanishes as the method converges.
local ACCURACY, MOST_STEPS = 0.15, 20

-- A step goes at most this share of the way to the end of its bracket, so that Newton's method cannot cycle.
local REACH = 0.9

-- The least curvature that the certificate takes a loss to have, as a share of rho.
local LEAST_CURVATURE = 1e-6

---The root of each entry of a function with a slope of at least 1, which therefore lies between t and t - h(t).
---@param at fun(t: Array): Array, Array its values and slopes
---@param t Array
---@param low Array|number
---@param high Array|number
---@return Array
local function root(at, t, low, high)
  local first
  for _ = 1, MOST_STEPS do
    local h, slope = at(t)
    local far, size = t - h, arrays.largest(h)
    low = arrays.greater(arrays.lesser(t, far), low)
    high = arrays.lesser(arrays.greater(t, far), high)
    t = t + arrays.lesser(arrays.greater(-h / slope, REACH * (low - t)), REACH * (high - t))
    first = first or size
    if size <= ACCURACY * first then break end
  end
  return t
end

---@param atom Smooth
---@param y Array which is overwritten
---@param Ax Array
---@param b Array
---@param rho number
---@param relaxation number
function proximal.smooth(atom, y, Ax, b, rho, relaxation)
  local r, give, loss = Ax - b, atom.scale / rho, atom.loss
  local v = r + y / rho
  local bend
  local function at(t)
    bend = give * loss.curvature(t)
    return t - v + give * loss.slope(t), 1 + bend
  end
  arrays.add(y, r - root(at, r, -math.huge, math.huge), relaxation * rho)
  atom.W = rho * (bend + LEAST_CURVATURE)
end

---Of a power below 2, whose conjugate is a power above 2.
---@param atom Box
---@param y Array which is overwritten
---@param Ax Array
---@param b Array
---@param rho number
---@param relaxation number
function proximal.power(atom, y, Ax, b, rho, relaxation)
  local p, w = assert(atom.power), y + rho * (Ax - b)
  local unit, sign, size = p * atom.scale, arrays.sign(w), arrays.abs(w)
  local most = arrays.lesser(size, unit * (size / rho) ^ (p - 1))
  local function at(t)
    local share = rho / unit * (t / unit) ^ ((2 - p) / (p - 1))
    return t + share * t - size, 1 + share / (p - 1)
  end
  local start = arrays.lesser(arrays.greater(sign * y, 0), most)
  arrays.add(y, sign * root(at, start, 0, most) - y, relaxation)
end

---Of a barrier of weight c, for which y^2 - w y = rho c.
---@param atom Box
---@param y Array which is overwritten
---@param Ax Array
---@param b Array
---@param rho number
---@param relaxation number
function proximal.barrier(atom, y, Ax, b, rho, relaxation)
  local side = atom.low == 0 and 1 or -1
  local w, product = side * (y + rho * (Ax - b - atom.shift)), rho * atom.barrier * atom.scale
  -- The root in a form that does not cancel.
  local size = arrays.positive_part(w) + 2 * product / (arrays.sqrt(w * w + 4 * product) + arrays.abs(w))
  arrays.add(y, side * size - y, relaxation)
end

return proximal
