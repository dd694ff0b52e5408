-- The total variation of an image under a squared, an absolute or Huber's loss, within bounds (image.c).
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local native = require "solvers.variation.native"
local operator = require "linalg.operator"
local signal = require "solvers.variation.signal"

-- A probe moves each datum by this share of the image's roughness: little beside the noise, and much beside the
-- solver's error.
local PROBE_SIZE, PROBE_TOLERANCE = 0.05, 1e-5
-- One probe has a variance of at most twice the edf, so a small image gets several.
local PROBED_PIXELS, MOST_PROBES = 20000, 16

-- A coarser image gives the start where lambda bears the pull of so many pixels, and each side has that many. It is
-- solved to this tolerance. The last answer is a better start within that distance in log lambda.
local WIDE, LEAST_SIDE, COARSE_TOLERANCE, NEARBY = 5, 32, 3e-5, 0.5

---An image one pixel wide is a signal.
---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
local function line(observed, penalty)
  local count = penalty.A.rows
  local rows = arrays.range(penalty.image.cols == 1 and 1 or 2, count - 2, 2)
  local weights = penalty.weights and penalty.weights:take(rows)
  local A = operator.take_rows(penalty.A, rows)
  local b = penalty.b:take(rows)
  local of_signal, phrase = signal(observed, { kind = "absolute", A = A, b = b, weights = weights })
  if not of_signal then return nil, phrase end
  local function minimize(lambda, tolerance)
    local found = of_signal(lambda, tolerance)
    found.tension = arrays.accumulate(found.tension, rows, count)
    return found
  end
  return minimize, phrase
end

---The divergence of the fit as a function of the data, by fixed random probes: Ramani, Blu and Unser,
---"Monte-Carlo SURE".
---@param image table as solvers.variation takes it
---@param fidelity number
---@param z Array
---@param tension Array
---@return number
local function divergence(image, fidelity, z, tension)
  local present = arrays.sign(image.weight)
  local size = PROBE_SIZE * native.roughness(image)
  local probes = math.min(math.ceil(PROBED_PIXELS / #z), MOST_PROBES)
  local rng = arrays.sampler()
  local sum = 0
  for _ = 1, probes do
    local signs = present * arrays.sign(rng:normal(#z))
    local moved = copy(image, { target = image.target + size * signs })
    sum = sum + signs:dot(native.image(moved, fidelity, PROBE_TOLERANCE, z, tension) - z)
  end
  return math.max(1, math.min(sum / (size * probes), present:sum()))
end

---@param image table
---@param fidelity number
---@return boolean whether its flat regions will be wide
local function flattens(image, fidelity)
  if image.cost or math.min(image.rows, image.cols) < LEAST_SIDE then return false end
  local slope = image.absolute and 1 or native.roughness(image)
  return math.min(image.down, image.across) > WIDE * fidelity * image.weight:mean() * slope
end

---Where a solve starts that has no answer nearby.
---@param image table
---@param fidelity number
---@param level number the best constant
---@return Array z, Array tension
local function start(image, fidelity, level)
  if not flattens(image, fidelity) then
    local present = arrays.sign(image.weight)
    return present * image.target + arrays.is_zero(present) * level, arrays.zeros(2 * #present)
  end
  local coarse = require "solvers.variation.image_coarse"
  local half = coarse.image(image)
  local z, _, tension = native.image(half, fidelity, COARSE_TOLERANCE, start(half, fidelity, level))
  return coarse.refined(image, z, tension)
end

---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
return function(observed, penalty)
  local shape = assert(penalty.image)
  if shape.periodic then return nil, "an image that is not periodic" end
  local plain = not (observed.absolute or observed.low or observed.high)
  if (shape.rows == 1) ~= (shape.cols == 1) and plain then return line(observed, penalty) end
  local image = {
    rows = shape.rows,
    cols = shape.cols,
    down = shape.steps[1],
    across = shape.steps[2],
    isotropic = penalty.kind == "cone",
    cost = penalty.weights,
    absolute = observed.absolute,
    delta = observed.delta,
    low = observed.low,
    high = observed.high,
    weight = observed.weight,
    target = observed.target,
  }
  local level, level_slope, flow, limit = native.flatten(image)
  local last_z, last_tension, last_lambda

  local function minimize(lambda, tolerance)
    local fidelity = 1 / lambda
    if fidelity <= limit then
      local function edf() return 1 end
      return { z = level:copy(), slope = level_slope, tension = fidelity * flow, steps = 0, edf = edf }
    end
    if not last_z or math.abs(math.log(lambda / last_lambda)) > NEARBY and flattens(image, fidelity) then
      last_z, last_tension = start(image, fidelity, level[1])
    end
    last_lambda = lambda
    local z, slope, tension, steps = native.image(image, fidelity, tolerance, last_z, last_tension)
    last_z = z
    last_tension = tension
    local function edf() return divergence(image, fidelity, z, tension) end
    return { z = z:copy(), slope = slope, tension = tension, steps = steps, edf = edf }
  end
  local loss = "a squared"
  if observed.delta then
    loss = "Huber's"
  elseif observed.absolute then
    loss = "an absolute"
  end
  return minimize, loss .. " loss with the total variation of an image"
end
