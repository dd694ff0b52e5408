-- Additive splines
-- In four dimensions 200 sites lie far apart, and a radial kernel has little to go on. If the function is a sum of
-- functions of one coordinate each, a sum of splines finds them, and all but drops the coordinate that does nothing.
local rng = data.random(1)
local function truth(X) return sin(2 * pi * X:col(1)) + 6 * (X:col(2) - 0.5) ^ 2 + X:col(3) end
local X, fresh = rng:uniform(200, 4), rng:uniform(1000, 4)
local y = truth(X) + 0.2 * rng:normal(X.rows)

local f, sum, roughness = {}, 0, 0
for k = 1, 4 do
  f[k] = space.spline { knots = 20 }
  sum, roughness = sum + f[k](X:col(k)), roughness + auto() * reg.smoothness(f[k])
end
local s = minimize { loss.squared(sum - y) + roughness }
plot { s, file = arg[1] }

local additive, spread = 0, {}
for k = 1, 4 do
  local term = s[f[k]](fresh:col(k))
  additive, spread[k] = additive + term, term:std()
end
local radial = fit(X, y)(fresh)
return { additive = (additive - truth(fresh)):std(), radial = (radial - truth(fresh)):std(), spread = spread }
