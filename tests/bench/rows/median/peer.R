source("tests/bench/side.R")
suppressMessages(library(quantreg))
y <- read("y")
X <- cbind(1, matrix(read("X"), length(y)))

# The fitting routine itself, without the formula interface. It draws a subsample, and warns when it needs a larger one.
set.seed(1)
report(function() suppressWarnings(rq.fit.pfn(X, y, tau = 0.5)), function(fit) fit$coefficients)
