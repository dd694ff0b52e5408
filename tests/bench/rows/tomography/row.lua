local inverse = require "tests.bench.inverse"

return inverse.row {
  job = "reconstruct an n by n photograph from 60 angles, by total variation and non-negativity, lambda given",
  sizes = { 256 },
  make = function(rng, n)
    local sharp = inverse.photograph(n)
    local sums = inverse.projector(n, 60) * sharp:reshape(n * n)
    return { sharp = sharp, sums = sums + 0.01 * sums:mean() * rng:normal(#sums) }, data.zeros(1)
  end,
  tolerance = 0.05, -- a sixth of the photograph's own deviation
}
