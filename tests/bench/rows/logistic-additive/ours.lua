require "tests.bench.additive"(loss.logistic)
