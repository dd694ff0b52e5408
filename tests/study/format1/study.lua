-- Its lock has every kind of value and of input. The hashes forbid any change to this folder.
local x = data.read("input.csv").x[1] * require "factor"
assert(not io.open "absent.txt")

study {
  seed = -5,
  trials = 2,
  cases = { level = { 0.5, "auto" }, on = { true, false } },
  run = function(case, rng)
    local edge = case.on and (case.trial == 1 and math.huge or -math.huge) or nil
    return { draw = x + rng:uniform(), edge = edge, word = case.on and "λ" or "NaN" }
  end,
}
