-- batten study scripts/studies/nile.lua
local d = data.read "../data/nile.csv"
local RULES, KEPT = { "reml", "gcv", "loo", "bic" }, 75

study {
  title = "Which rule for lambda predicts the Nile best?",
  description = "Each trial fits a cubic spline to 75 of the 100 years and predicts the others. "
    .. "The data are the Nile's yearly flow from 1871 to 1970, after G. W. Cobb, Biometrika 65 (1978).",
  seed = 1871,
  trials = 12,
  cases = { rule = RULES },
  tolerance = 1e-3, -- a criterion is flat at its least, so rounding moves lambda far more than it moves a solve
  run = function(case, rng)
    local order = rng:permutation(#d)
    local kept, held = order:slice(1, KEPT), order:slice(KEPT + 1, #d)
    local g, s = fit(d.year:take(kept), d.flow:take(kept), { lambda = case.rule })
    return { edf = s.edf, error = (g(d.year:take(held)) - d.flow:take(held)):norm() / sqrt(#held) }
  end,
  report = function(results, summary)
    print "The error is the root mean square over the years held out."
    print(summary)
    local figure, trials = { xlabel = "degrees of freedom", ylabel = "error", xlog = true }, #results // #RULES
    for k, rule in ipairs(RULES) do
      local from, to = (k - 1) * trials + 1, k * trials
      figure[k] = plot.points(results.edf:slice(from, to), results.error:slice(from, to), { label = rule })
    end
    plot(figure)
  end,
}
