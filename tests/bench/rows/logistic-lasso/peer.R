source("tests/bench/side.R")
suppressMessages(library(glmnet))
y <- read("y")
X <- matrix(read("X"), length(y))

# Its loss is the deviance over 2 n.
lambda <- read("lambda") / (2 * length(y))
report(function() glmnet(X, y, family = "binomial", lambda = lambda, standardize = FALSE, intercept = FALSE),
       function(path) as.vector(path$beta[, read("checked")]))
