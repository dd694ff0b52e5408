-- batten study scripts/studies/outliers.lua
local N, NOISE, LAMBDA = 60, 0.1, 0.002
local x = data.linspace(0, 1, N)
local truth = sin(2 * pi * x)

local NAMES = { "squared", "huber", "absolute" }
-- Scaled so that each pulls about equally on a residual the size of the noise.
local LOSSES = {
  squared = loss.squared,
  huber = function(r) return loss.huber(r, 1.345 * NOISE) end,
  absolute = function(r) return 2 * NOISE * loss.absolute(r) end,
}

study {
  title = "Losses under outliers",
  description = "A smoothing spline through 60 noisy samples of a sine, some of them thrown far off. "
    .. "The error is the root mean square distance from the sine.",
  seed = 7,
  trials = 10,
  cases = { loss = NAMES, outliers = { 0, 2, 5, 10 } },
  run = function(case, rng)
    local y = truth + NOISE * rng:normal(N)
    local places, throws = rng:permutation(N), 3 * rng:normal(N)
    for k = 1, case.outliers do
      y[places[k]] = y[places[k]] + throws[k]
    end
    local f = space.spline()
    local s = minimize { LOSSES[case.loss](f(x) - y) + LAMBDA * reg.smoothness(f) }
    return { error = (s[f](x) - truth):norm() / sqrt(N) }
  end,
  report = function(_, summary)
    local figure, each = { xlabel = "outliers", ylabel = "mean error" }, #summary // #NAMES
    for k, name in ipairs(NAMES) do
      local from, to = (k - 1) * each + 1, k * each
      local outliers, mean = summary.outliers:slice(from, to), summary.error:slice(from, to)
      local se = summary.error_se:slice(from, to)
      table.insert(figure, plot.band(outliers, mean - se, mean + se))
      table.insert(figure, plot.line(outliers, mean, { label = name }))
    end
    print "The mean over the trials, within one standard error:"
    plot(figure)
    print(summary)
  end,
}
