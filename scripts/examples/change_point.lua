-- A change point: total variation makes the Nile's level piecewise constant, and finds the drop after 1898.
local here = arg[0]:match ".*/" or ""
local d = data.read(here .. "../data/nile.csv")
local f = space.grid { points = #d }
local s = minimize { loss.squared(f(d.year) - d.flow) + auto "bic" * reg.tv(f) }
for i, jump in ipairs(diff(s[f](d.year))) do
  if abs(jump) > 1e-6 then print(("after %d the flow changes by %.0f"):format(d.year[i], jump)) end
end
plot { s, title = "The Nile at Aswan", file = arg[1] }
