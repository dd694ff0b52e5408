local samples = require "tests.bench.samples"

-- A disc and a square on a ramp, with a patch of stripes.
local function scene(n)
  local sites = data.mesh(data.linspace(0, 1, n), data.linspace(0, 1, n))
  local x, y = sites:col(1), sites:col(2)
  local function within(distance, limit) return (1 + sign(limit - distance)) / 2 end
  local function square(a, b, half) return within(abs(x - a), half) * within(abs(y - b), half) end
  local disc = within(sqrt((x - 0.35) ^ 2 + (y - 0.4) ^ 2), 0.22)
  return 0.2 + 0.2 * y + 0.4 * disc - 0.2 * square(0.7, 0.7, 0.17) + 0.15 * square(0.8, 0.2, 0.12) * sin(90 * (x + y))
end

local function image(pixels)
  local n, columns = math.tointeger(sqrt(#pixels)), {}
  for j = 1, n do columns[j] = pixels:slice((j - 1) * n + 1, j * n) end
  return data.columns(columns)
end

return {
  job = "denoise an n by n image by isotropic total variation, lambda given",
  sizes = { 512 },
  make = function(rng, n)
    local truth = scene(n)
    return { noisy = image(truth + samples.noise * rng:normal(n * n)), lambda = data.vector { 0.2 } }, truth
  end,
  objective = function(inputs, pixels)
    local x = image(pixels)
    return loss.squared(x - inputs.noisy) + inputs.lambda[1] * reg.tv(x)
  end,
  peer = { name = "scikit-image", script = "peer.py", packages = { "numpy", "scikit-image" } },
  goal = 10,
  gap = 0,
  tolerance = 0.01, -- a tenth of the noise: the peer's 1,000 iterations leave flat regions unfinished
}
