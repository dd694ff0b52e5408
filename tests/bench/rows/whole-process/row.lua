return {
  job = "start, read a CSV file of n rows, smooth by GCV, print 1,000 predictions and exit",
  sizes = { 133 },
  make = function(rng, n)
    local inputs, truth = require("tests.bench.samples").curve(rng, n)
    return { table = data.table { { "x", inputs.x }, { "y", inputs.y } } }, truth
  end,
  whole_process = true,
  peer = { name = "Rscript", script = "peer.R", packages = { "r-base" } },
  goal = 10,
  tolerance = 0.02, -- under half of the fit's standard error: the peer keeps about half of the knots
}
