local path = require "tests.bench.path"

path.ours(path.logistic, path.documents())
