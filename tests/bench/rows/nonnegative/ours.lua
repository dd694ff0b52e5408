require("tests.bench.orthant").ours(false)
