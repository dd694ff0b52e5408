-- A curve with its band, and its derivative: three solar cycles, and how fast the sunspots came and went.
local d = data.read "scripts/data/sunspots.csv"
local g, s = fit(d.year, d.sunspots)
print(s)
plot.panels {
  { s, xrange = { 1975, 2008 } },
  { plot.curve(g, { derivative = 1 }), xrange = { 1975, 2008 }, ylabel = "change per year" },
  columns = 1,
  file = arg[1],
}
