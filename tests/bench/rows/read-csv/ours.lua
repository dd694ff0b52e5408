require("tests.bench.side").report(function() return data.read(arg[1] .. "/table.csv") end, function(d)
  local means = {}
  for _, column in pairs(d) do
    means[#means + 1] = column:mean()
  end
  return means
end)
