source("tests/bench/path.R")
report_path("gaussian", documents())
