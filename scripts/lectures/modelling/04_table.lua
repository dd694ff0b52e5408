-- Each solution under each loss
-- Every solution wins under its own loss, and is within about a fifth of the best under any other. Huber's is the best
-- compromise.
local names = { "absolute", "squared", "insensitive", "Huber" }
local losses = {
  loss.absolute,
  loss.squared,
  function(r) return loss.insensitive(r, 0.5) end,
  function(r) return loss.huber(r, 1) end,
}
local rng, x = data.random(1), variable(100)
local A, b = rng:normal(400, 100), rng:normal(400)

local solutions = {}
for i, phi in ipairs(losses) do
  solutions[i] = minimize { phi(A * x - b) }
end

local figure, ratios = { xlabel = "judged by", ylabel = "loss over the least", file = arg[1] }, data.zeros(4, 4)
print(("%-14s%16s%16s%16s%16s"):format("solution of", table.unpack(names)))
for i, s in ipairs(solutions) do
  local row = ("%-14s"):format(names[i])
  for j, phi in ipairs(losses) do
    local value = phi(A * s[x] - b)
    ratios:set(i, j, value / solutions[j].objective)
    row = row .. ("%9.1f / %.2f"):format(value, ratios:get(i, j))
  end
  print(row)
  figure[i] = plot.line(names, ratios:row(i), { label = names[i] })
end
plot(figure)
return ratios
