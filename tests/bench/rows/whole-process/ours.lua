local d = data.read(arg[1] .. "/table.csv")
local g = fit(d.x, d.y, { lambda = "gcv" })
print(table.concat(g(data.linspace(0.02, 0.98, 1000)):totable(), "\n"))
