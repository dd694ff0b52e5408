return require("tests.bench.million").row("interpolate n sites in 3-D by duchon(2)", 3, 0, 75, 3000)
