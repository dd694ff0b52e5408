-- Conditionally positive definite kernels
-- A kernel of order m has cᵀGc > 0 for every c that is orthogonal to the polynomials of degree below m. Each curve
-- counts the negative eigenvalues of G on such c, and reaches zero at the kernel's order.
local X = data.random(1):uniform(40, 2)
local kernels = {
  { "Gaussian", kernel.gaussian(0.15) },
  { "multiquadric", kernel.multiquadric(0.15) },
  { "r² log r", kernel.thin_plate() },
  { "−r⁴ log r", kernel.polyharmonic(4) },
}

local function least_and_negatives(G, m)
  local monomials = {}
  for degree = 0, m - 1 do
    for k = 0, degree do
      table.insert(monomials, X:col(1) ^ k * X:col(2) ^ (degree - k))
    end
  end
  local U = m > 0 and data.columns(monomials):svd() or data.zeros(X.rows, 2)
  local along = U * U:t()
  local across = data.eye(X.rows) - along
  local values = (across * G * across + along):eigenvalues() -- the polynomials themselves get the eigenvalue 1
  return values[1], (1 - sign(values)):sum() / 2
end

local figure, least = { xlabel = "m", ylabel = "negative eigenvalues", file = arg[1] }, {}
for i, each in ipairs(kernels) do
  local name, negatives = each[1], {}
  least[name] = {}
  for m = 0, 3 do
    least[name][m], negatives[m + 1] = least_and_negatives(each[2]:matrix(X), m)
  end
  figure[i] = plot.line({ "0", "1", "2", "3" }, negatives, { label = name })
end
plot(figure)
return least
