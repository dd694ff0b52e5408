source("tests/bench/path.R")
report_path("binomial", documents())
