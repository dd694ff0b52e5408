local row = dofile "tests/bench/rows/huber/row.lua"
local independent = row.make
row.job, row.peer.script =
  "Huber regression, with a correlation of 0.9 between neighbouring columns", "../huber/peer.py"
row.tolerance = 3e-3 -- the objective is ten times flatter along some directions

function row.make(rng, n)
  local inputs, truth = independent(rng, n)
  local columns, samples = { inputs.X:col(1) }, require "tests.bench.samples"
  for j = 2, inputs.X.cols do
    columns[j] = 0.9 * columns[j - 1] + math.sqrt(1 - 0.9 ^ 2) * inputs.X:col(j)
  end
  local noise = inputs.y - samples.linear(inputs.X, truth)
  inputs.X = data.columns(columns)
  inputs.y = samples.linear(inputs.X, truth) + noise
  return inputs, truth
end

return row
