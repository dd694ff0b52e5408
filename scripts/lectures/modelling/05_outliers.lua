-- Two outliers
-- They drag the least-squares line far from y = x, and hardly move that of the absolute loss; Huber's lies between.
-- The insensitive loss gives way until good points reach the edge of its tube. No line keeps every residual inside
-- the log-barrier, so that problem is infeasible.
local losses = {
  { "squared", loss.squared },
  { "absolute", loss.absolute },
  { "insensitive", function(r) return loss.insensitive(r, 0.5) end },
  { "Huber", function(r) return loss.huber(r, 1) end },
}
local x = data.linspace(-1, 1, 25)
local y = x + 0.05 * data.random(1):normal(#x)
y[2], y[24] = 4, -4

local f = space.linear()
local figure, lines = { plot.points(x, y, { color = "black" }), file = arg[1] }, {}
for i, each in ipairs(losses) do
  local name, phi = table.unpack(each)
  lines[name] = minimize { phi(f(x) - y) }[f]
  figure[i + 1] = plot.curve(lines[name], { label = name })
end
plot(figure)

local barrier = minimize { loss.log_barrier(f(x) - y, 1), strict = false }
print("log-barrier: " .. barrier.status)
return { x = x, y = y, lines = lines, barrier = barrier.status }
