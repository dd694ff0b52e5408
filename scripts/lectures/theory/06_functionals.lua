-- Three smoothness functionals
-- φ1 = ∫(f′)², φ2 = ∫(f″)² and φ3 = φ1 + φ2 charge a wave of frequency s in proportion to s², s⁴ and s² + s⁴. So φ1
-- gives straight pieces with corners, φ2 a cubic spline, and φ3 a spline under tension, which lies between them.
local functionals = {
  function(f) return reg.smoothness(f, 1) end,
  function(f) return reg.smoothness(f, 2) end,
  function(f) return reg.smoothness(f, 1) + reg.smoothness(f, 2) end,
}
local x, y = { 0, 4, 8, 10, 14, 20 }, { 0, 0, 0.2, 2, 2.1, 1 }
local around, frequencies = data.linspace(0, 2 * pi, 41), data.linspace(1, 6, 6)

local charges, fits, costs = { xlabel = "s", ylabel = "φ[sin sx]", xlog = true, ylog = true }, {}, {}
local scores = {} -- [i][j] is functional j of the interpolant that functional i picks
for i, phi in ipairs(functionals) do
  costs[i] = frequencies:map(function(s)
    local wave = space.fourier { terms = 6 }
    return minimize { loss.squared(wave(around) - sin(s * around)) + 1e-12 * phi(wave) }[phi(wave)]
  end)
  charges[i] = plot.line(frequencies, costs[i], { label = "φ" .. i })

  local f = space.grid { from = 0, to = 20, points = 201 }
  local s = minimize { phi(f), f(x):equals(y) }
  fits[i] = plot.curve(s[f], { label = "φ" .. i })
  scores[i] = { s[functionals[1](f)], s[functionals[2](f)], s[functionals[3](f)] }
end

fits[4] = plot.points(x, y, { color = "black" })
plot.panels { charges, fits, file = arg[1] }
return { frequencies = frequencies, costs = costs, scores = scores }
