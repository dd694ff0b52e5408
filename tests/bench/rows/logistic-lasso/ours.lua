local side = require "tests.bench.side"
local X, y, values = side.read "X", side.read "y", side.read "lambda"
local z, lambda = variable(X.cols), auto()

side.report(function()
  return sweep { loss.logistic(X * z, y) + lambda * reg.l1(z), over = lambda, values = values }
end, function(path)
  local answers = {}
  for _, place in ipairs(side.read "checked") do
    table.move(path[place][z]:totable(), 1, X.cols, #answers + 1, answers)
  end
  return answers
end)
