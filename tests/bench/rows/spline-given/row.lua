local samples = require "tests.bench.samples"

return {
  job = "cubic spline on n sorted sites at a light given lambda, evaluated at 1,000",
  sizes = { 1000000 },
  -- The sites are uneven, but not so close that the peer's equations lose their digits.
  make = function(rng, n)
    local function truth(x) return sin(300 * x) end
    local x, at_x = data.linspace(0, 1, n) + 0.5 * rng:uniform(n) / n, data.linspace(0.02, 0.98, 1000)
    local y = truth(x) + samples.noise * rng:normal(n)
    return { x = x, y = y, at_x = at_x, lambda = data.vector { 1e-8 } }, truth(at_x)
  end,
  peer = { name = "SciPy, Reinsch", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 1,
  tolerance = 1e-3, -- a fifth of a standard error, to which our knots grow
}
