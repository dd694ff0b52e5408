# An R peer's side of a row: see side.lua, and timing.lua for the rule.
arguments <- commandArgs(trailingOnly = TRUE)

# The doubles, column after column, of an array in version 1 of the .npy format, whose ninth and tenth bytes give the header's length.
read <- function(name) {
  path <- file.path(arguments[1], paste0(name, ".npy"))
  input <- file(path, "rb")
  on.exit(close(input))
  readBin(input, "raw", 8)
  readBin(input, "raw", readBin(input, "integer", size = 2, signed = FALSE, endian = "little"))
  readBin(input, "double", file.size(path) / 8, endian = "little")
}

report <- function(job, answers) {
  times <- c()
  while (length(times) < as.integer(arguments[2]) && sum(times) < as.numeric(arguments[3])) {
    times <- c(times, system.time(result <- job())[["elapsed"]])
  }
  writeLines(c(paste("seconds", min(times)), sprintf("%.17g", answers(result))))
}
