-- Parallel-beam tomography from 20 angles, under photon noise. At each angle a pixel is shared by the two nearest rays.
local n, angles, rays, photons = 128, 20, 184, 1e4
local centres = data.mesh(data.linspace(-1, 1, n), data.linspace(-1, 1, n))
local pixel, A = data.linspace(1, n * n, n * n), data.sparse({}, {}, 0, rays * angles, n * n)
for k = 0, angles - 1 do
  local place = centres * { cos(pi * k / angles), sin(pi * k / angles) } * (n - 1) / 2 + rays * (k + 0.5) + 0.5
  for _, ray in ipairs { floor(place), floor(place) + 1 } do
    A = A + data.sparse(ray, pixel, (1 - abs(place - ray)) * 2 / n, A.rows, A.cols)
  end
end
local function oval(x, y, a, b) return (((centres:col(1) - x) / a) ^ 2 + ((centres:col(2) - y) / b) ^ 2):below(1) end
local body = 2 * oval(0, 0, 0.9, 0.7) - oval(0, 0, 0.8, 0.6) - oval(-0.2, 0.25, 0.3, 0.15) + oval(0.4, -0.2, 0.1, 0.1)
local counts = data.random(1):poisson(photons * exp(-(A * body)))

-- The logarithm of a count has the variance 1 / count.
local u = variable(n, n)
local misfit = loss.squared(A * u:reshape(n * n) - log(photons / counts), { weights = counts })
local ridge, tv = minimize { misfit + auto() * reg.ridge(u) }, minimize { misfit + auto() * reg.tv(u), u:at_least(0) }
plot.panels {
  { plot.image(counts:reshape(rays, angles)), title = "photons, by ray and angle" },
  { plot.image(ridge[u]), title = "ridge" },
  { plot.image(tv[u]), title = "total variation" },
  file = arg[1],
}
