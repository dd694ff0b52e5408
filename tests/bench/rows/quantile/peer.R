source("tests/bench/side.R")
suppressMessages(library(qgam))
d <- data.frame(x = read("x"), y = read("y"))

# Twenty basis functions are the fewest that follow this curve; the default ten miss it.
job <- function() {
  capture.output(fit <- qgam(y ~ s(x, k = 20, bs = "cr"), data = d, qu = 0.9, discrete = TRUE))
  fit
}
report(job, function(fit) predict(fit, data.frame(x = read("at_x"))))
