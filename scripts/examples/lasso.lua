-- A lasso path, cross-validated: five of forty columns matter.
local rng = data.random(1)
local X = rng:normal(100, 40)
local y = 3 * X:col(1) - 2 * X:col(2) + 1.5 * X:col(3) + X:col(4) - X:col(5) + rng:normal(100)

local f = space.linear { standardize = true }
local objective = loss.squared(f(X) - y) + auto { by = "cv", one_se = true } * reg.l1(f)
local s = minimize { objective }
print(s)
plot.panels { plot.coefficients(sweep { objective }, { chosen = s }), plot.criterion(s), file = arg[1] }
