require("tests.bench.orthant").ours(true)
