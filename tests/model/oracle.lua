-- Kernel fits straight from their definitions, by dense solves that share nothing with the solvers under test.
local oracle = {}

function oracle.diagonal(v)
  local D = data.zeros(#v, #v)
  for i = 1, #v do
    D:set(i, i, v[i])
  end
  return D
end

function oracle.trace(A) return A:times(data.eye(A.rows)):sum() end

-- The columns 1, x, y, ..., x^2, xy, ... up to degree 2.
function oracle.monomials(X, degree)
  local columns = { data.ones(X.rows) }
  for j = 1, degree >= 1 and X.cols or 0 do
    columns[#columns + 1] = X:col(j)
  end
  for j = 1, degree >= 2 and X.cols or 0 do
    for k = j, X.cols do
      columns[#columns + 1] = X:col(j) * X:col(k)
    end
  end
  return data.columns(columns)
end

-- The matrix [A B; B' 0].
function oracle.bordered(A, B)
  return data.columns { data.columns { A, B }:t(), data.columns { B:t(), data.zeros(B.cols, B.cols) }:t() }
end

-- Solves (G + lambda / w) c + P d = y with P'c = 0, one center to a row, and gives all that follows from it.
function oracle.fit(k, X, y, lambda, options)
  options = options or {}
  local n, degree, w = X.rows, options.degree or math.max(k.order - 1, 0), options.weights or data.ones(X.rows)
  local function basis(Z)
    return degree < 0 and k:matrix(Z, X) or data.columns { k:matrix(Z, X), oracle.monomials(Z, degree) }
  end
  local K = k:matrix(X) + oracle.diagonal(lambda / w)
  local M = degree < 0 and K or oracle.bordered(K, oracle.monomials(X, degree))
  local inverse = M:solve(data.eye(M.rows))
  local solver, m = inverse:slice(1, n):t(), M.rows - n
  local z, H = solver * y, basis(X) * solver
  local r, c = y - H * y, z:slice(1, n)
  local fit = { c = c, d = m > 0 and z:slice(n + 1), edf = oracle.trace(H), rss = (w * r):dot(r) }
  fit.objective, fit.variance = fit.rss + lambda * c:dot(k:matrix(X) * c), fit.rss / (n - fit.edf)
  function fit.at(Z) return basis(Z) * z end
  function fit.gcv() return n * math.log(fit.rss / (n - fit.edf) ^ 2) end
  -- The bordered determinant is that of the contrasts' covariance, up to a factor of the sites alone.
  function fit.reml() return (n - m) * math.log(fit.objective / lambda) + log(abs(M:eigenvalues())):sum() end
  -- Universal kriging under the prior (variance / lambda) G.
  function fit.covariance(Z) return fit.variance / lambda * (k:matrix(Z) - basis(Z) * inverse * basis(Z):t()) end
  return fit
end

-- n log of the weighted loss on interleaved folds, each predicted by a fit to the other rows.
function oracle.held_out(k, X, y, lambda, w, folds)
  local total = 0
  for fold = 1, folds do
    local held, rest = {}, {}
    for i = 1, #y do
      table.insert((i - fold) % folds == 0 and held or rest, i)
    end
    local fit = oracle.fit(k, X:take(rest), y:take(rest), lambda, { weights = w:take(rest) })
    total = total + w:take(held):dot((fit.at(X:take(held)) - y:take(held)) ^ 2)
  end
  return #y * math.log(total)
end

function oracle.truth(X) return sin(4 * X:col(1)) * cos(3 * X:col(X.cols)) end

-- Sites in the unit cube, noisy values of the truth there, and the generator.
function oracle.sample(seed, n, dimension, noise)
  local rng = data.random(seed)
  local X = rng:uniform(n, dimension or 2)
  return X, oracle.truth(X) + (noise or 0.1) * rng:normal(n), rng
end

function oracle.rms(v) return v:norm() / math.sqrt(#v) end

function oracle.noted(s, words) return table.concat(s.notes, "\n"):find(words, 1, true) ~= nil end

return oracle
