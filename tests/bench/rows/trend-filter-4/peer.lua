require("tests.bench.signals").ours(function(u, y, lambda)
  return { loss.squared(u - y) + lambda ^ 2 * reg.tv(u, 3) }
end)
