-- The atoms that `loss` offers, by name.
return { squared = require "losses.squared" }
