source("tests/bench/side.R")
library(data.table)

setDTthreads(0) # all cores, as we use; its default is half of them
report(function() fread(file.path(arguments[1], "table.csv")),
       function(d) c(mean(as.numeric(d$time) - 1.6e9), mean(d$price), mean(nchar(d$status))))
