local support = require "tests.support"
local native = require "batten.internal" "kernels.native"
local arrays = require "batten.internal" "linalg.arrays"

-- The worst error at some sites, relative to the size of the sum's terms.
local function error_of(k, X, C, c, sums)
  local some = arrays.spread(X.rows, 40)
  local G = k:matrix(X:take(some), C)
  local size = abs(G) * abs(c)
  return abs((sums:take(some) - G * c) / (size + size:mean())):max()
end

describe("a fast kernel sum", function()
  local rng, n = data.random(1), 10500
  local centers, c = rng:uniform(n, 2), rng:normal(n)
  for name, X in pairs {
    scattered = 1.5 * rng:uniform(n, 2),
    clustered = rng:normal(n, 2) ^ 5 / 100 + 0.5,
    ["on a line"] = data.columns { rng:uniform(n), 0.25 * data.ones(n) },
    ["at one site"] = 0.5 * data.ones(n, 2),
  } do
    it("equals the plain sum for sites " .. name .. ", also far from the origin", function()
      for origin, k in pairs { [0] = kernel.matern(0.5, 0.1), [4e6] = kernel.thin_plate() } do
        local sites, C = X + origin, centers + origin
        assert.is_true(error_of(k, sites, C, c, k:sum(sites, C, c)) < 1e-13) -- rounding, over a dozen levels
      end
    end)
  end

  it("gives gradients", function()
    local k, X = kernel.thin_plate(), rng:uniform(n, 2)
    support.near(k:sum(X, centers, c, true):slice(1, 20), k:sum(X:slice(1, 20), centers, c, true), 1e-9)
  end)

  it("follows every kernel at the centers themselves, in each dimension", function()
    local kernels = { kernel.polyharmonic(1), kernel.gaussian(0.05), kernel.wendland(0.3), kernel.multiquadric(0.02) }
    table.insert(kernels, kernel.spherical(0.3))
    for _, k in ipairs(kernels) do
      for d, bound in ipairs { 1e-9, 1e-9, 1e-5 } do -- series 8 degrees short of the full ones
        local C = rng:uniform(4000, d) ^ 2
        assert.is_true(error_of(k, C, C, c:slice(1, 4000), k:summer(C, 1000, 8)(c:slice(1, 4000))) < bound)
      end
    end
  end)

  it("is the same on every vector unit", function()
    local k, C = kernel.thin_plate(), centers:slice(1, 2000)
    support.each_vector_unit(
      function() assert.is_true(error_of(k, C, C, c:slice(1, 2000), k:summer(C, 1000, 8)(c:slice(1, 2000))) < 1e-9) end
    )
  end)
end)

describe("neighbours", function()
  local rng = data.random(2)
  local X = data.columns { rng:normal(700) ^ 3, rng:uniform(700):map(function(u) return u // 0.2 end) }

  it("are ordered so that each level keeps its distance", function()
    local order, ends = native.coarse_to_fine(X, data.vector { 5 })
    assert.same({ 5, 700, 700 }, { order[1], ends[#ends], #select(2, arrays.distinct(order)) })
    for _, k in ipairs { ends[4], ends[9] } do
      local far, near = -kernel.polyharmonic(1):matrix(X:take(order), X:take(order:slice(1, k))), {}
      for i = 1, 700 do
        local row = far:row(i)
        if i <= k then row[i] = math.huge end
        near[i] = row:min()
      end
      near = data.vector(near)
      assert.is_true(near:slice(2, k):min() >= near:slice(k + 1, 700):max())
    end
  end)

  it("are the nearest earlier sites", function()
    local W = require "batten.internal"("linalg.operator").dense(native.nearest(X, nil, 7, 0))
    local distances = -kernel.polyharmonic(1):matrix(X)
    for i = 8, 700, 23 do
      local earlier = distances:row(i):slice(1, i - 1)
      support.near(W:row(i):dot(distances:row(i)), earlier:take(arrays.order(earlier):slice(1, 7)):sum(), 1e-12)
    end
  end)

  it("krige as the whole system does when they are all the sites", function()
    local C, S, k = rng:uniform(25, 2), rng:uniform(9, 2), kernel.thin_plate()
    local function sites(A, nugget) return { A, arrays.beside { data.ones(A.rows), A }, nugget } end
    local y = rng:normal(25)
    local g, s = fit(C, y, { lambda = 0.01 })
    support.each_vector_unit(function()
      local W, variance = native.krige(k, sites(C, 0.01 * data.ones(25)), sites(S), 1, native.nearest(C, S, 30, 3))
      support.near(require "batten.internal"("linalg.operator").apply(W, y), g(S), 1e-10)
      support.near(s.sigma * sqrt(variance / 0.01), g:stderr(S), 1e-10)
    end)
  end)
end)
