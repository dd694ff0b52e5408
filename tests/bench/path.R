# glmnet's side of a lasso path, at its default threshold.
source("tests/bench/side.R")
suppressMessages(library(glmnet))

documents <- function() Matrix::sparseMatrix(read("i"), read("j"), x = read("values"), dims = read("size"))

report_path <- function(family, X = matrix(read("X"), length(y))) {
  y <- read("y")
  force(X)
  lambda <- read("lambda") / (2 * length(y)) # its loss is the deviance over 2 n
  report(function() glmnet(X, y, family = family, lambda = lambda, standardize = FALSE, intercept = FALSE),
         function(path) as.vector(path$beta[, read("checked")]))
}
