source("tests/bench/side.R")
suppressMessages(library(mgcv))
d <- data.frame(x = read("x"), y = read("y"), z = read("z"))
report(function() bam(z ~ te(x, y, k = c(16, 16)), data = d, method = "fREML", discrete = TRUE),
       function(g) predict(g, data.frame(x = read("at_x"), y = read("at_y")), discrete = FALSE))
