local path = require "tests.bench.path"

path.ours(path.squared, path.documents())
