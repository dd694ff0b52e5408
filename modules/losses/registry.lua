-- The losses that users name, each a LossFile of this folder. `loss.custom` makes others.
return {
  "absolute",
  "gamma",
  "hinge",
  "huber",
  "insensitive",
  "log_barrier",
  "logistic",
  "lp",
  "max",
  "negative_binomial",
  "norm",
  "poisson",
  "quantile",
  "squared",
}
