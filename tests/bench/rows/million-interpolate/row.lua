return require("tests.bench.million").row("interpolate n sites in 2-D by a thin plate", 2, 0, 30, 2000)
