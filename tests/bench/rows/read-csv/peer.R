source("tests/bench/side.R")
library(data.table)

setDTthreads(0) # all cores, as we use; its default is half of them
report(function() fread(file.path(arguments[1], "table.csv")), colMeans)
