local internal = require "batten.internal"
local operator, patterns = internal "linalg.operator", internal "linalg.patterns"
local near = require("tests.support").near

describe("a sparse Gram matrix", function()
  -- Rows near the diagonal fill small blocks; rows anywhere overflow them; long rows cannot use them.
  -- A shape is the rows' reach, their density within it, and the share of them that reach everywhere.
  local shapes = {
    near = { 0.1, 0.5, 0 },
    anywhere = { 1, 0.06, 0 },
    long = { 1, 0.3, 0 },
    ["all long"] = { 1, 0.7, 1 },
    mixed = { 0.1, 0.5, 0.01 },
  }
  for name, shape in pairs(shapes) do
    it("is the dense one, on a pattern that the weights do not change: " .. name, function()
      local rng, n, p = data.random(1), 12000, 200
      local centre, columns = rng:uniform(n), {}
      local reach = shape[1] / 2 + rng:uniform(n):below(shape[3])
      for j = 1, p do
        columns[j] = rng:normal(n) * (abs(centre - j / p) - reach):below(0) * rng:uniform(n):below(shape[2])
      end
      local A, w = data.columns(columns), rng:uniform(n) * centre:above(0.3)
      local S = patterns.from_dense(A)
      near(operator.dense(operator.gram(S, w)), A:t() * operator.scale_rows(A, w), 1e-10)
      assert.equals(operator.gram(S).entries, operator.gram(S, w).entries)
    end)
  end
end)
