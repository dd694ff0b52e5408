-- Five losses
-- Near zero, Huber's loss and the log-barrier agree with the square. Far out, Huber's and the insensitive loss grow
-- linearly, as the absolute value does, while the barrier is infinite from |r| = 1 on.
local losses = {
  { "squared", loss.squared },
  { "absolute", loss.absolute },
  { "insensitive", function(r) return loss.insensitive(r, 1) end },
  { "Huber", function(r) return loss.huber(r, 1) end },
  { "log-barrier", function(r) return loss.log_barrier(r, 1) end },
}
local r = data.linspace(-3, 3, 1201)

local figure, values = { xlabel = "residual", ylabel = "loss", yrange = { 0, 4.5 }, file = arg[1] }, {}
for i, each in ipairs(losses) do
  local name, phi = table.unpack(each)
  values[name] = r:map(function(a) return phi { a } end)
  figure[i] = plot.line(r, values[name], { label = name })
end
plot(figure)
return { r = r, values = values }
