require("tests.bench.signals").ours(function(u, y, lambda)
  return { loss.squared(u - y) + lambda * reg.ridge(diff(u, 2)), diff(u):at_least(0) }
end)
