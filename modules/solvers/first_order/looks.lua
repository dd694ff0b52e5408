-- What the certificate says of the splitting's present point.
local MatrixFree = require "linalg.matrix_free"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local operator = require "linalg.operator"

local looks = {}

-- Constraints are infeasible once no x can meet them that is up to this many times the present one.
local FAR = 1e3

-- Many times the roundings that a transform makes.
local UNEVEN = 1024

---The entries that their own kinks and bounds hold are put there exactly.
---@param stages FreeStage[]
---@param duals table<integer, Array[]>
---@param x Array
---@return Array
local function snapped(stages, duals, x)
  for _, constrains in ipairs { false, true } do
    for k, stage in ipairs(stages) do
      local atom = stage.atoms[1]
      if stage.identity and atom.held and duals[k] and atom.constrains == constrains then
        local held = atom:held(x - stage.b, duals[k][1])
        x = (1 - held) * x + held * (stage.b + (atom.shift or 0))
      end
    end
  end
  return x
end

---The certificate's |x|'|A'y| in the transform. An image is mostly slow waves and the last of a pull is quick ones, so
---this is far less than by entries. Under a curvature h, a pull p can also gain no more than p^2 / 2 h.
---@param sweep Sweep
---@param pull Array
---@return number
local function leak_of(sweep, pull)
  local total = 0
  for _, block in ipairs(sweep.blocks) do
    local p = arrays.abs(MatrixFree.spectrum(block, arrays.rows(pull, block.skip, block.size)))
    total = total + MatrixFree.overlap(block, arrays.lesser(arrays.abs(block.x), p * block.give), p)
  end
  return total
end

---Without the last bits, in which a transform leaves a flat image uneven.
---@param x Array which is overwritten
---@return Array
local function rounded(x)
  local far = arrays.constant(#x, UNEVEN * arrays.largest(x))
  return arrays.add(arrays.add(x, far), far, -1)
end

---@class Look
---@field leak number the part of the verdict's excess that is due to its pull
---@field x Array
---@field y Array[][]
---@field verdict Verdict

---@param sweep Sweep
---@param duals table<integer, Array[]> by stage and atom
---@param floors Floors
---@return Look
function looks.at(sweep, duals, floors)
  local stages, parts, y, known, pulls = sweep.stages, {}, {}, {}, {}
  for j, block in ipairs(sweep.blocks) do
    parts[j] = rounded(MatrixFree.entries(block, block.x))
  end
  local plain = arrays.stack(parts)
  local x, rest = snapped(stages, duals, plain), arrays.plus(sweep.dear_pull, sweep.pull)
  for k, stage in ipairs(stages) do
    y[k] = {}
    if stage.squares then
      local r = arrays.add(operator.apply(stage.A, plain), stage.b, -1)
      y[k][1] = sweep.curvatures[k] * r
      known[k] = x == plain and r or nil
    else
      for i, own in ipairs(duals[k]) do
        y[k][i] = own:copy()
      end
      pulls[k] = rest
      rest = arrays.zeros(#rest)
    end
  end
  local strict = certificate.strict(stages, x, y, certificate.residuals(stages, x, known), nil, pulls)
  local by_entries = arrays.magnitude(x, strict.pull)
  local leak = math.min(leak_of(sweep, strict.pull), by_entries)
  local closer = copy(strict, { excess = strict.excess - by_entries + leak })
  return { x = x, y = y, verdict = certificate.allowing(closer, stages, x, y, floors), leak = leak }
end

---Farkas: where constraints contradict each other, their duals grow along a ray with A'y = 0 and -b'y > 0.
---@param stages FreeStage[]
---@param look Look
---@return boolean
function looks.refutes(stages, look)
  local gain, size = 0, 0
  local pull = certificate.pull(stages, function(k, i)
    local atom, y = stages[k].atoms[i], look.y[k][i]
    if not atom.constrains then return nil end
    local b = stages[k].b + (atom.shift or 0)
    gain = gain - b:dot(y)
    size = size + arrays.magnitude(b, y)
    return y
  end)
  return gain > FAR * (arrays.largest(look.x) * pull:norm(1) + arrays.EPSILON * size)
end

return looks
