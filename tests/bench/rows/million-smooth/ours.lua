require("tests.bench.million").run(fit)
