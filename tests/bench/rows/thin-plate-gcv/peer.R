source("tests/bench/side.R")
suppressMessages(library(fields))
X <- cbind(read("x"), read("y"))
z <- read("z")

report(function() Tps(X, z, scale.type = "unscaled", method = "GCV", give.warnings = FALSE),
       function(g) predict(g, cbind(read("at_x"), read("at_y"))))
