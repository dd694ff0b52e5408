# mgcv's side of the additive rows.
source("tests/bench/side.R")
suppressMessages(library(mgcv))
names <- paste0("x", 1:8)
frame <- function(prefix) as.data.frame(sapply(names, function(name) read(paste0(prefix, name))))
d <- cbind(frame(""), y = read("y"))

# With the default of 10 coefficients a term, the quicker waves are out of reach.
# The cores go to the BLAS: bam's own nthreads is slower, and beside a threaded BLAS slower still.
model <- reformulate(sprintf("s(%s, bs = 'cr', k = 20)", names), "y")
report_additive <- function(family) {
  report(function() bam(model, data = d, family = family, method = "fREML", discrete = TRUE),
         function(g) predict(g, frame("at_"), discrete = FALSE))
}
