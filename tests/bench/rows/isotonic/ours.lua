require("tests.bench.signals").ours(function(u, y)
  return { loss.squared(u - y), diff(u):at_least(0) }
end)
