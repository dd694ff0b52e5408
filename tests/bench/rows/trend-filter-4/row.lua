local function shape(t) return sin(40 * t ^ 2) + t end

return {
  job = "trend filter of order 4 on a signal of n values, beside order 3 at about as many knots",
  sizes = { 100000 },
  make = require("tests.bench.signals").make(shape, function(n) return n / 100 end),
  peer = { name = "our order 3", script = "peer.lua", packages = {} },
  goal = 0.3,
  tolerance = 0.15, -- the two fit other functions, and are each this near the truth
}
