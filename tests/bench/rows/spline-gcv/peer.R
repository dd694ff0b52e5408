source("tests/bench/side.R")
x <- read("x")
y <- read("y")

report(function() smooth.spline(x, y, keep.data = FALSE), function(g) predict(g, read("at_x"))$y)
