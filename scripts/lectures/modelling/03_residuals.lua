-- Each loss shapes its residuals
-- Ax ≈ b, with 400 rows and 100 unknowns. The square projects b onto the columns, and spreads the error. The absolute
-- value makes 100 residuals zero and lets others grow. The insensitive loss piles them at ±0.5. Huber's mixes the
-- first two, and the barrier allows none beyond its wall at 1.8.
local losses = {
  { "squared", loss.squared },
  { "absolute", loss.absolute },
  { "insensitive", function(r) return loss.insensitive(r, 0.5) end },
  { "Huber", function(r) return loss.huber(r, 1) end },
  { "log-barrier", function(r) return loss.log_barrier(r, 1.8) end },
}
local rng, x = data.random(1), variable(100)
local A, b = rng:normal(400, 100), rng:normal(400)

local figure, residuals = { columns = 3, file = arg[1] }, {}
for i, each in ipairs(losses) do
  local name, phi = table.unpack(each)
  residuals[name] = minimize { phi(A * x - b) }[A * x - b]
  figure[i] = { plot.histogram(residuals[name], { bins = 41 }), title = name, xrange = { -4, 4 } }
end
plot.panels(figure)
return { A = A, residuals = residuals }
