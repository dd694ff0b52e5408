local support = require "tests.support"

describe("a kernel sum at many sites in the plane", function()
  local rng = data.random(1)
  local centers, c, n = rng:uniform(300, 2), rng:normal(300), 13000
  local layouts = {
    scattered = rng:uniform(n, 2),
    clustered = rng:normal(n, 2) ^ 5 / 100 + 0.5,
    ["on a line"] = data.columns { rng:uniform(n), 0.25 * data.ones(n) },
    ["at one site"] = 0.5 * data.ones(n, 2),
  }
  for name, X in pairs(layouts) do
    it("equals the plain sum for sites " .. name .. ", also far from the origin", function()
      local some = data.linspace(1, n, 4):map(math.floor):totable()
      for i = 1, 200 do
        some[#some + 1] = 61 * i
      end
      support.each_vector_unit(function()
        for _, k in ipairs { kernel.thin_plate(), kernel.matern(0.5, 0.1), kernel.multiquadric(0.05) } do
          for _, origin in ipairs { 0, 4e6 } do
            local G = k:matrix(X:take(some) + origin, centers + origin)
            local size = abs(G) * abs(c)
            local sums = k:sum(X + origin, centers + origin, c):take(some)
            support.near((sums - G * c) / (size + size:mean()), 0 * size, 1e-13) -- rounding, over a dozen levels
          end
        end
      end)
    end)
  end
end)
