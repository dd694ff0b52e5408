local here = arg[0]:match ".*/" or ""
local d = data.read(here .. "../data/nile.csv") -- a century of the Nile's yearly flow
local f, lambda = space.rbf(kernel.polyharmonic(3)), auto()
local s = minimize { loss.squared(f(d.year) - d.flow) + lambda * reg.smoothness(f) }
print(s)
for year = 1880, 1960, 20 do
  print(("flow in %d: %4.0f +- %.0f"):format(year, s[f](year), s[f]:stderr(year)))
end
