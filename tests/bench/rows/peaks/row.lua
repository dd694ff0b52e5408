local function curve(x, v)
  return v[1] * exp(-v[2] * x) + v[3] * exp(-((x - v[4]) / v[5]) ^ 2) + v[6] * exp(-((x - v[7]) / v[8]) ^ 2)
end

return {
  job = "two overlapping peaks on an exponential decay, with five nonlinear parameters and three heights",
  sizes = { 250, 100000 },
  make = function(rng, n)
    local x, truth = data.linspace(1, 250, n), data.vector { 99, 0.011, 100, 111, 23, 73, 148, 20 }
    return { x = x, y = curve(x, truth) + 2.5 * rng:normal(n) }, truth
  end,
  objective = function(inputs, answers) return loss.squared(curve(inputs.x, answers) - inputs.y) end,
  peer = { name = "SciPy curve_fit", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 2,
  gap = 1e-8,
  tolerance = 3e-4, -- an objective within 1e-8 fixes the parameters to about its square root
}
