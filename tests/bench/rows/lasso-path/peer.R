source("tests/bench/side.R")
suppressMessages(library(glmnet))
y <- read("y")
X <- matrix(read("X"), length(y))

# Its loss is the sum of squares over 2 n.
lambda <- read("lambda") / (2 * length(y))
control <- list(thresh = 1e-13, maxit = 1e7)
report(function() glmnet(X, y, lambda = lambda, standardize = FALSE, intercept = FALSE, control = control),
       function(path) as.vector(path$beta[, read("checked")]))
