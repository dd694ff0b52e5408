source("tests/bench/additive.R")
report_additive(binomial())
