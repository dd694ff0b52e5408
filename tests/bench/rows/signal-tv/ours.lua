require("tests.bench.signals").ours(function(u, y, lambda)
  return { loss.squared(u - y) + lambda * reg.tv(u) }
end)
