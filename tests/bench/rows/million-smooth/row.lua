return require("tests.bench.million").row("smooth n noisy sites in 2-D, lambda by REML", 2, 0.1, 15, 2000)
