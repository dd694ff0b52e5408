require("tests.bench.side").report(
  function() return data.read(arg[1] .. "/table.csv") end,
  function(d) return { (d.time - 1.6e9):mean(), d.price:mean(), #table.concat(d.status) / #d.status } end
)
