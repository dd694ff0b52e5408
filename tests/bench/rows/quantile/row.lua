local function curve(x) return sin(12 * (x + 0.2)) / (x + 0.2) * 0.3 end
local function spread(x) return 0.1 + 0.2 * x end

return {
  job = "fit a spline to the 0.9 quantile of n rows whose noise grows, lambda chosen",
  sizes = { 20000 },
  make = function(rng, n)
    local x, at_x = rng:uniform(n), data.linspace(0.02, 0.98, 1000)
    return { x = x, y = curve(x) + spread(x) * rng:normal(n), at_x = at_x }, curve(at_x) + 1.281552 * spread(at_x)
  end,
  peer = { name = "qgam discrete", script = "peer.R", packages = { "r-base", "r-qgam" } },
  goal = 5,
  tolerance = 0.08, -- four standard errors where the noise is largest: the peer rounds off the loss's kink
}
