local support = require "tests.support"
local near, raises = support.near, support.raises

-- Rounding, for the small and well-conditioned random matrices below.
local TOLERANCE = 1e-11

describe("dense algebra", function()
  local rng = data.random(4)

  it("solves for planted vectors and matrices", function()
    local A, x, X = rng:normal(9, 9), rng:normal(9), rng:normal(9, 2)
    near(A:solve(A * x), x, TOLERANCE)
    near(A:solve(A * X), X, TOLERANCE)
  end)

  it("is not misled by units", function()
    near(data.matrix { { 1, 0 }, { 0, 2 ^ -200 } }:solve { 1, 2 ^ -200 }, { 1, 1 }, 0)
    local A = data.columns { rng:normal(20), rng:normal(20) * 1e-30 }
    near(A:solve(A * { 1, 1e30 }) / { 1, 1e30 }, { 1, 1 }, TOLERANCE)
  end)

  it("leaves a residual orthogonal to a tall matrix, and takes the least norm for a wide one", function()
    local A, b, y = rng:normal(30, 4), rng:normal(30), rng:normal(4)
    near(A:t() * (A * A:solve(b) - b), data.zeros(4), TOLERANCE)
    near(A:t():solve(A:t() * (A * y)), A * y, TOLERANCE)
  end)

  it("refuses what has no answer", function()
    local x = rng:normal(500)
    raises(function() data.matrix { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }:solve { 1, 2, 4 } end, "singular")
    raises(function() data.columns { x, x * 0.3 }:solve(x) end, "singular")
    raises(function() data.zeros(3, 2):solve { 1, 2, 3 } end, "singular")
    raises(function() data.matrix { { 1, 0 / 0 }, { 0, 1 } }:solve { 1, 1 } end, "row 1, column 2", "missing")
    raises(function() (data.eye(2) / 0):svd() end, "infinite")
    raises(function() data.eye(2):solve { 1, 2, 3 } end, "2 by 2", "vector of 3")
    raises(function() data.matrix { { 1, 2 }, { 3, 4 } }:eigenvalues() end, "symmetric")
  end)

  it("gives a thin singular value decomposition", function()
    for _, A in ipairs { rng:normal(7, 3), rng:normal(3, 7) } do
      local U, s, V = A:svd()
      local S = data.eye(3)
      for i = 1, 3 do S:set(i, i, s[i]) end
      near(U * S * V:t(), A, TOLERANCE)
      near(U:t() * U, data.eye(3), TOLERANCE)
      near(V:t() * V, data.eye(3), TOLERANCE)
      near(A:cond(), s:max() / s:min(), TOLERANCE)
    end
    assert.equal(math.huge, data.zeros(2, 2):cond())
  end)

  it("finds the eigenvalues of the second difference, ascending", function()
    local D = diff(data.eye(9))
    near((D * D:t()):eigenvalues(), 2 - 2 * cos(data.linspace(1, 8, 8) * pi / 9), TOLERANCE)
  end)
end)
