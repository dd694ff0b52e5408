-- Stencils against the same matrices in full, and a long band's two factorizations against each other.
local internal = require "batten.internal"
local arrays, operator = internal "linalg.arrays", internal "linalg.operator"
local band, patterns, refine = internal "linalg.band", internal "linalg.patterns", internal "linalg.refine"
local near = require("tests.support").near

local function written_out(rows, cols, taps, shift)
  local A = data.zeros(rows, cols)
  for i = 1, rows do
    for k = 1, #taps do
      if i + shift + k - 1 >= 1 and i + shift + k - 1 <= cols then A:set(i, i + shift + k - 1, taps[k]) end
    end
  end
  return A
end

describe("a stencil", function()
  it("is its matrix, however its taps overhang", function()
    local rng = data.random(1)
    for trial = 1, 200 do
      local rows, cols, shift = 1 + trial % 7, 1 + trial * 5 % 11, trial % 9 - 5
      local taps = rng:normal(1 + trial % 4)
      local S, A = patterns.stencil(rows, cols, taps, shift), written_out(rows, cols, taps, shift)
      local x, y, w = rng:normal(cols), rng:normal(rows), rng:uniform(rows)
      near(operator.apply(S, x), A * x, 1e-14)
      near(operator.apply(S, y, true), A:t() * y, 1e-14)
      near(operator.column_squares(S, w), arrays.column_squares(A, w), 1e-14)
      near(operator.column_squares(S), arrays.column_squares(A), 1e-14)
      near(refine.apply(S, arrays.beside { x, 0 * x }):col(1), A * x, 1e-14)
      near(operator.dense(operator.transpose(S)), A:t(), 0)
      near(operator.dense(operator.compose(S, operator.difference(cols + 1, 1))), A * diff(data.eye(cols + 1)), 1e-14)
      assert.equal(operator.sparse(A).entries, S.entries)
      local H, stored = arrays.zeros(#taps, cols), arrays.zeros(#taps, cols)
      band.add_gram(H, S, w)
      band.add_gram(stored, operator.sparse(A), w)
      near(H, stored, 1e-14)
      near(H:row(1), arrays.column_squares(A, w), 1e-14)
    end
  end)
end)

describe("a long band", function()
  local n = 12000
  local y = sin(data.linspace(0, 40, n)) + 0.2 * data.random(2):normal(n)

  -- An equality that every answer meets keeps the problem from Cholesky's method.
  local function smoothed(values, lambda, order, rotated)
    local u, idle = variable(n), variable()
    local objective = loss.squared(u - values) + lambda * reg.ridge(diff(u, order))
    local s = minimize { objective, rotated and idle:equals(0) or nil }
    return s[u], s.edf, s:stderr(u:slice(5990, 6010))
  end

  it("has the answer, degrees of freedom and errors that rotations give, at any lambda and across gaps", function()
    local gappy = y:copy()
    for i = 6000, 6400 do
      gappy[i] = 0 / 0
    end
    for _, values in ipairs { y, gappy } do
      for trial, lambda in ipairs { 1e-3, 10, 1e4, 1e7, 1e10, 1e16 } do
        local z, edf, errors = smoothed(values, lambda, 1 + trial % 3)
        local sure, sure_edf, sure_errors = smoothed(values, lambda, 1 + trial % 3, true)
        near(z, sure, 1e-8 * (1 + abs(sure):max()))
        near(edf / sure_edf, 1, 1e-6) -- half a double's digits, and the error of the condition's estimate
        near(errors / sure_errors, data.ones(#errors), 1e-6)
      end
    end
  end)

  it("is not taken for definite when it is singular", function()
    local H = arrays.zeros(3, n)
    band.add_gram(H, operator.difference(n, 2), 1)
    assert.is_false(band.cholesky(H, 1e8))
  end)
end)
