-- The losses that users name, each a LossFile of this folder. `loss.custom` makes others.
return { "absolute", "huber", "insensitive", "log_barrier", "lp", "max", "norm", "quantile", "squared" }
