local inverse = require "tests.bench.inverse"

return inverse.row {
  job = "deblur an n by n photograph by total variation, lambda chosen",
  sizes = { 512 },
  make = function(rng, n) return inverse.blurred(rng, n, "reflect"), data.zeros(1) end,
  tolerance = 0.04, -- three quarters of the blurred photograph's error
}
