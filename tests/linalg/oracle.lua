-- Penalized least squares by the textbook formulas, on small dense matrices, to judge the product by.
local oracle = {}

function oracle.matrix(rows, cols, entry)
  local A = data.zeros(rows, cols)
  for i = 1, rows do
    for j = 1, cols do
      A:set(i, j, entry(i, j))
    end
  end
  return A
end

function oracle.diagonal(v)
  return oracle.matrix(#v, #v, function(i, j) return i == j and v[i] or 0 end)
end

-- The diagonal of A B'.
function oracle.row_products(A, B) return A:times(B) * data.ones(A.cols) end

-- The k-th forward difference of n values, on a line or on a circle.
function oracle.difference(n, k, periodic)
  local D = data.eye(n)
  for _ = 1, k do
    local m = D.rows
    D = oracle.matrix(
      periodic and m or m - 1,
      m,
      function(i, j) return (j == i % m + 1 and 1 or 0) - (i == j and 1 or 0) end
    ) * D
  end
  return D
end

-- The columns of the matrices, side by side.
function oracle.beside(...)
  local columns = {}
  for _, A in ipairs { ... } do
    for j = 1, A.cols do
      columns[#columns + 1] = A:col(j)
    end
  end
  return data.columns(columns)
end

-- An orthonormal basis of the vectors that C annihilates.
function oracle.null_space(C)
  local U, values = (C:t() * C):svd()
  local columns = {}
  for j = 1, #values do
    if values[j] < 1e-11 * values[1] then columns[#columns + 1] = U:col(j) end
  end
  return data.columns(columns)
end

-- min |B z - y|^2 + z'S z, and what each rule makes of it. `nullity` is that of S, which only REML needs.
function oracle.solve(B, y, S, nullity)
  local H, n = B:t() * B + S, #y
  local inverse = H:solve(data.eye(H.rows))
  local z, leverage = H:solve(B:t() * y), oracle.row_products(B * inverse, B)
  local r = B * z - y
  local fit = { z = z, rss = r:dot(r), penalty = z:dot(S * z), edf = leverage:sum(), inverse = inverse }
  fit.objective, fit.sigma = fit.rss + fit.penalty, math.sqrt(fit.rss / (n - fit.edf))
  fit.gcv, fit.loo = n * fit.rss / (n - fit.edf) ^ 2, ((r / (1 - leverage)) ^ 2):sum()
  if nullity then
    local positive = S:eigenvalues():slice(nullity + 1, S.rows)
    fit.reml = (n - nullity) * math.log(fit.objective) + log(H:eigenvalues()):sum() - log(positive):sum()
  end
  function fit.stderr(A) return fit.sigma * sqrt(oracle.row_products(A * inverse, A)) end
  return fit
end

-- The lambda in [low, high] with the least score: a scan of its logarithm, then golden sections.
function oracle.least(score, low, high)
  local ts, best, least = data.linspace(math.log(low), math.log(high), 25), 1, math.huge
  for i = 1, #ts do
    local value = score(math.exp(ts[i]))
    if value < least then
      best, least = i, value
    end
  end
  assert(best > 1 and best < #ts, "the least score is at an end of the range")
  local a, b = ts[best - 1], ts[best + 1]
  for _ = 1, 16 do
    local c, d = a + 0.382 * (b - a), a + 0.618 * (b - a)
    if score(math.exp(c)) < score(math.exp(d)) then
      b = d
    else
      a = c
    end
  end
  return math.exp((a + b) / 2)
end

-- The design of a grid, from its hat functions. An axis is { from, to, points, periodic }.
local function cells(axis) return axis.periodic and axis.points or axis.points - 1 end

local function place(axes, node)
  local at = {}
  node = node - 1
  for k, axis in ipairs(axes) do
    at[k], node = node % axis.points, node // axis.points
  end
  return at
end

local function nodes(axes)
  local count = 1
  for _, axis in ipairs(axes) do
    count = count * axis.points
  end
  return count
end

function oracle.grid_design(axes, X)
  return oracle.matrix(X.rows, nodes(axes), function(i, j)
    local value = 1
    for k, at in ipairs(place(axes, j)) do
      local axis = axes[k]
      local away = math.abs((X:get(i, k) - axis.from) / (axis.to - axis.from) * cells(axis) - at)
      if axis.periodic then away = math.min(away % axis.points, -away % axis.points) end
      value = value * math.max(1 - away, 0)
    end
    return value
  end)
end

-- The matrix of a grid's smoothness: a sum over every sequence of k axes to difference along.
function oracle.grid_penalty(axes, k)
  local total, size, places = 0, nodes(axes), {}
  for j = 1, size do
    places[j] = place(axes, j)
  end
  for sequence = 0, math.tointeger((#axes) ^ k) - 1 do
    local orders, grams = { 0, 0, 0 }, {}
    for _ = 1, k do
      orders[sequence % #axes + 1], sequence = orders[sequence % #axes + 1] + 1, sequence // #axes
    end
    for a, axis in ipairs(axes) do
      local exists = axis.periodic or orders[a] < axis.points
      local D = exists and oracle.difference(axis.points, orders[a], axis.periodic) or data.zeros(1, axis.points)
      grams[a] = (D:t() * D * ((axis.to - axis.from) / cells(axis)) ^ (1 - 2 * orders[a])):totable()
    end
    total = total
      + oracle.matrix(size, size, function(i, j)
        local value = 1
        for a = 1, #axes do
          value = value * grams[a][places[i][a] + 1][places[j][a] + 1]
        end
        return value
      end)
  end
  return total
end

-- The space with these axes.
function oracle.grid(axes)
  local options = { from = {}, to = {}, points = {}, periodic = {} }
  for k, axis in ipairs(axes) do
    for name, list in pairs(options) do
      list[k] = axis[name] or false
    end
  end
  return space.grid(options)
end

-- Whether one of the solution's notes holds these words.
function oracle.noted(s, words) return table.concat(s.notes, "\n"):find(words, 1, true) ~= nil end

return oracle
