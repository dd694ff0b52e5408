require "tests.bench.additive"(function(sum, y) return loss.squared(sum - y) end)
