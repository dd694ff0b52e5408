require("tests.bench.million").run(interpolate)
