require("tests.bench.signals").ours(function(u, y, lambda)
  return { loss.squared(u - y) + lambda ^ 3 * reg.tv(u, 4) }
end)
