-- What makes a product of splines quick, against the dense formulas.
local internal = require "batten.internal"
local compress, operator = internal "linalg.compress", internal "linalg.operator"
local patterns, native = internal "linalg.patterns", internal "spaces.native"
local support = require "tests.support"
local near = support.near

local function gram(rows)
  local whole = data.columns { operator.dense(rows.pieces[1].A), operator.dense(rows.pieces[2].A), rows.b }
  return whole:t() * operator.scale_rows(whole, rows.weights or 1)
end

describe("rows folded by cells", function()
  it("are fewer, and have the same Gram matrix", function()
    local rng, n = data.random(1), 3000
    local spline = { knots = data.vector { 0, 0.002, 0.3, 0.5, 0.7, 1 }, order = 2 }
    local A =
      patterns.row_kronecker(native.spline_design(spline, rng:uniform(n)), native.spline_design(spline, rng:uniform(n)))
    local pieces = { { block = 1, A = A }, { block = 2, A = rng:normal(n, 2) } }
    local rows = { pieces = pieces, b = rng:normal(n), weights = exp(rng:normal(n)) }
    support.each_vector_unit(function()
      local short = compress.by_cells(rows)
      assert.is_true(#short.b <= 25 * 19)
      near(gram(short), gram(rows), 1e-10)
    end)
  end)
end)

describe("a product's penalties", function()
  it("have from their eigenvalues the lambdas that factoring them gives", function()
    local rng = data.random(2)
    local x, z = rng:uniform(4000), rng:uniform(4000) ^ 2
    local y = sin(5 * x) * cos(6 * z) + 0.2 * rng:normal(4000)
    for _, knots in ipairs { 7, 24 } do
      local f = space.product { space.spline { knots = knots }, space.spline { knots = knots, period = 1.1 } }
      local a, b = auto(), auto()
      local misfit, along = loss.squared(f(x, z) - y), reg.smoothness(f, { along = 1 })
      local across = b * reg.smoothness(f, { along = 2 })
      local s = minimize { misfit + a * along + across }
      -- Two penalties along one axis are not known to share their eigenvectors.
      local halves = minimize { misfit + a * along / 2 + a * reg.smoothness(f, { along = 1 }) / 2 + across }
      near({ s[a] / halves[a], s[b] / halves[b] }, { 1, 1 }, 0.01) -- where a search stops
      near(s.edf, s[f].edf, 1e-6)
    end
  end)
end)
