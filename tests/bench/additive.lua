-- Our side of the additive rows, under the loss `misfit(sum, y)`.
local side = require "tests.bench.side"

return function(misfit)
  local x, y = {}, side.read "y"
  for j = 1, 8 do x[j] = side.read("x" .. j) end

  local function job()
    local f = { space.spline() }
    local sum, penalty = f[1](x[1]), auto() * reg.smoothness(f[1])
    for j = 2, #x do
      f[j] = space.spline()
      sum, penalty = sum + f[j](x[j]), penalty + auto() * reg.smoothness(f[j])
    end
    return { f = f, s = minimize { misfit(sum, y) + penalty } }
  end

  side.report(job, function(model)
    local sum = 0
    for j, f in ipairs(model.f) do sum = sum + model.s[f](side.read("at_x" .. j)) end
    return sum
  end)
end
