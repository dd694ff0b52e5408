source("tests/bench/additive.R")
report_additive(gaussian())
