-- Learning is approximation
-- The expected squared error of any function is its distance from the conditional mean of y, plus the variance of the
-- noise, which nothing removes. So least squares tends to that mean as the data grow, even where the noise is skewed.
local rng = data.random(1)
local function mean(x) return sin(2 * pi * x) end
local function draw(n)
  local x = rng:uniform(n)
  return x, mean(x) - 0.5 * (log(rng:uniform(n)) + 1) -- exponential noise of mean 0 and variance 0.25
end

local fresh_x, fresh_y = draw(20000)
local sizes, risk, distance, fits = { 20, 80, 320, 1280 }, {}, {}, {}
for i, n in ipairs(sizes) do
  local g, s = fit(draw(n))
  risk[i], distance[i], fits[i] = ((g(fresh_x) - fresh_y) ^ 2):mean(), ((g(fresh_x) - mean(fresh_x)) ^ 2):mean(), s
end

local t = data.linspace(0, 1, 200)
plot.panels {
  { fits[3], plot.line(t, mean(t), { label = "conditional mean", color = "red" }), title = "320 samples" },
  {
    plot.line(sizes, risk, { label = "expected error" }),
    plot.line(sizes, distance, { label = "distance from the mean" }),
    xlabel = "samples", xlog = true, ylog = true,
  },
  file = arg[1],
}
return { risk = risk, distance = distance }
