-- What `reg` offers: an atom applied to an expression, or to rows that a function's basis supplies.
local losses = require "losses.registry"

return {
  ridge = { atom = losses.squared, of_expression = true },
  smoothness = { atom = losses.squared, ordered = true },
}
