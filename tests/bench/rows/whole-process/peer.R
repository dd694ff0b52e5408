d <- read.csv(file.path(commandArgs(trailingOnly = TRUE)[1], "table.csv"))
g <- smooth.spline(d$x, d$y)
writeLines(sprintf("%.14g", predict(g, seq(0.02, 0.98, length.out = 1000))$y))
