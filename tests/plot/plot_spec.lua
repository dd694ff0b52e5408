-- Plots as a user gets them: files and terminal text. What a figure holds is read from its SVG.
local internal = require "batten.internal"
local lfs = require "lfs"
local output = internal "plot.output"
local support = require "tests.support"

local function svg_of(draw, spec)
  local found
  output.collecting(function(svg) found = svg end, draw, spec)
  return found
end

local function texts(spec, draw)
  local found = {}
  for text in svg_of(draw or plot, spec):gmatch "<text>(.-)</text>" do
    found[text:gsub("\u{2060}", ""):gsub("&lt;", "<"):gsub("&amp;", "&")] = true
  end
  return found
end

local function assert_shows(found, ...)
  for _, text in ipairs { ... } do
    assert.is_true(found[text], text)
  end
end

local function shown(spec, ...) assert_shows(texts(spec), ...) end

local nile = data.read "scripts/data/nile.csv"
local curve, smooth = fit(nile.year, nile.flow)

describe("points", function()
  local d = data.table {
    { "x", { 1, 2, 3, 4 } },
    { "y", { 2, 4, 3, 5 } },
    { "site", { "<b>", "a", "", "a" } },
    { "depth", { 100, 0 / 0, 300, 500 } },
  }
  local function marks_of(layer) return layer.draw({ x = {}, y = {}, layers = { layer } })[1].marks end

  it("are colored by label, each with its own error bars", function()
    local layer = plot.points(d.x, d.y, { color = d.site, error = d.x / 4 })
    local marks = marks_of(layer)
    assert.same({ "<b>", "a", marks[4].color }, { marks[2].label, marks[4].label, marks[3].color })
    support.near({ marks[3].x, marks[3].y2, marks[3].y, marks[4].y }, { { 2, 4 }, { 3.5, 4 }, { 4.5, 6 }, { 4, 5 } }, 0)
    assert.is_true(marks[2].color ~= marks[4].color and marks[6].label == nil)
    shown({ layer }, "<b>", "a", "6")
    assert.equal(0x123456, marks_of(plot.points({ 1 }, { 1 }, { color = { "#123456" } }))[1].color)
  end)

  it("are colored by value, on a named scale, however many they are", function()
    shown({ plot.points(d.x, d.y, { color = d.depth }) }, "depth", "300")
    support.temporary_folder(function(folder)
      for _, n in ipairs { 3000, 100000 } do
        local x, y = data.random(1):uniform(n), data.random(2):uniform(n)
        plot { plot.points(x, y, { color = y }), file = folder .. "/a.png" }
        local middle = data.read(folder .. "/a.png"):t():slice(300, 900):t()
        assert.is_true(middle:slice(100, 200):mean() > middle:slice(600, 700):mean() + 0.05, n)
      end
    end)
    local out = support.run { "-e", "plot { plot.points({ 1, 2, 3 }, { 1, 2, 3 }, { color = { 5, 0 / 0, 7 } }) }" }
    assert.matches("5 %S+ 7.*@.*o.*%.", out)
  end)

  it("refuse a color or an error that does not fit", function()
    local raises, many = support.raises, {}
    for k = 1, 19 do
      many[k] = "site " .. k
    end
    raises(function() plot.points(data.ones(19), { color = many }) end, "18 labels")
    raises(function() plot.points(d.x, d.y, { color = { "a" } }) end, "4 values", "color has 1")
    raises(function() plot.points(d.x, d.y, { error = 2 - d.x }) end, "row 3", "negative")
    raises(function() plot.points(d.x, data.ones(4, 2), { error = 1 }) end, "one column")
    raises(function() plot.line(d.x, d.y, { color = d.site }) end, "data.groups")
  end)
end)

describe("the standard error", function()
  it("is drawn as a curve or a map", function()
    local function first(layer) return layer.draw({ x = {}, y = {} })[1].marks[1] end
    local line = first(plot.curve(curve, { stderr = true }))
    support.near(line.y, curve:stderr(line.x), 0)
    local X = data.random(1):uniform(40, 2)
    local g = fit(X, 100 + sin(3 * X:sum(2)) + 0.1 * data.random(2):normal(40))
    local map = first(plot.curve(g, { stderr = true }))
    assert.is_true(map.name == "standard error" and map.z:min() > 0 and map.z:min() < 1.1 * g:stderr(X):min())
    support.raises(function() plot.curve(curve, { stderr = true, band = true }) end, "band")
  end)
end)

describe("plot", function()
  it("writes each format, whatever the file is called", function()
    support.temporary_folder(function(folder)
      for ending, start in pairs { svg = "<?xml", PNG = "\137PNG", pdf = "%PDF" } do
        local path = folder .. "/|a `b` 'c\" @d\n." .. ending
        plot { smooth, file = path }
        assert.equal(start, support.read_file(path):sub(1, #start))
      end
      assert.equal("3\n", (support.shell("find " .. support.quote(folder) .. " -type f -printf . | wc -c")))
    end)
  end)

  it("puts ink where the data are", function()
    support.temporary_folder(function(folder)
      local path = folder .. "/a.png"
      local function darkness(x, y)
        plot { plot.points(x, y, { color = "black" }), xrange = { 0, 1 }, yrange = { 0, 1 }, file = path }
        return 1 - data.read(path)
      end
      local rng = data.random(1)
      local empty = darkness({}, {})
      for _, n in ipairs { 50, 50000 } do -- one by one, and as a cloud
        local added = darkness(0.8 + 0.1 * rng:uniform(n), 0.8 + 0.1 * rng:uniform(n)) - empty
        local corner = added:slice(1, added.rows // 3):t():slice(3 * added.cols // 4)
        assert.is_true(added:sum() > 100)
        support.near(corner:sum() / added:sum(), 1, 0.01)
      end
    end)
  end)

  it("draws on the terminal, within its width", function()
    local script = "plot { plot.line({ 0, 1 }, { 0, 1 }), plot.points({ 0 }, { 1 }), title = 'T', xlabel = 'across' }"
    local out = support.shell("COLUMNS=60 " .. support.quote(support.batten) .. " -", script)
    for line in out:gmatch "[^\n]+" do
      assert.is_true(#line < 60)
    end
    assert.matches("^%s+T\n.-1%.0 |%s+o%s+%*.-\n%s+0 |%s+%*.*\n%s+across\n$", out)
    out = support.run { "-e", "plot { plot.image { { 0, 1 } } }" }
    assert.matches("|%.+@+|", out)
  end)

  it("names the axes after the columns", function()
    shown({ smooth }, "year", "flow", "data", "fit", "95% band", "1900")
    shown({ curve }, "year")
    shown({ plot.points(nile.year, nile.flow) }, "year", "flow")
    shown({ smooth, xlabel = "when" }, "when")
    local rng = data.random(1)
    local d = data.table { { "east", rng:uniform(30) }, { "north", rng:uniform(30) }, { "depth", rng:normal(30) } }
    local f = space.polynomial(2)
    shown({ minimize { loss.squared(d.depth - f(d.east, d.north)) } }, "east", "north", "depth")
    shown({ minimize { loss.squared(f(data.columns { d.east, d.north }) - d.depth) } }, "east", "north")
    shown({ minimize { loss.squared(f(data.except(d, "depth")) - d.depth) } }, "east", "north")
  end)

  it("shows dates as dates", function()
    support.with_file("csv", "day,v\n1969-01-05,1\n1969-02-20,3\n1969-04-01,2\n1969-05-10,5\n", function(path)
      local d, f = data.read(path), space.polynomial(1)
      local s = minimize { loss.squared(f(d.day) - d.v) }
      for _, layer in ipairs { s, s[f], plot.residuals(s), plot.line(d.day:slice(1, 4), d.v) } do
        shown({ layer }, "Mar 1969")
      end
    end)
    shown(
      { plot.line(data.date "2001-05-01" + data.vector { 0, 7200 }, { 1, 2 }), xdates = true },
      "01:00",
      "2001-05-01"
    )
  end)

  it("keeps text as text", function()
    local text = '`echo a` "b" \'c\' @d e_1^2 {f} \\n \\U+221E &#65; <g>&amp; ]]> 5%d $1 "7 λ'
    shown({ plot.line { 1, 2 }, title = text .. "\nsecond" }, text, "second")
    shown({ plot.line({ 1, 2 }, { label = text }) }, text)
    shown({ plot.points({ text }, { 1 }) }, text)
    shown({ plot.line(data.table({ { text, { 1, 2 } } })[1]) }, text)
    local svg = svg_of(plot, { plot.line({ 1, 2 }, { label = text }), ylabel = "a\0b\27\xff" })
    assert.truthy(utf8.len(svg))
    assert.falsy(svg:find "[%z\27]" or svg:find("]]>", 1, true) or svg:find "<g>")
  end)

  it("keeps a large plot small", function()
    local rng = data.random(1)
    local x, y = rng:uniform(2e5), rng:normal(2e5)
    for _, layer in ipairs { plot.points(x, y), plot.line(y), plot.line(x:slice(1, 3e4), y:slice(1, 3e4)) } do
      assert.is_true(#svg_of(plot, { layer }) < 4e5)
    end
  end)

  it("draws degenerate data", function()
    for _, v in ipairs { {}, { 3 }, { 0 / 0, 1 / 0 }, { -1e308, 1e308 }, { 1e-320, 2e-320 }, { 1, 1 + 2e-16 } } do
      shown({ plot.points(v, v), plot.line(v, v), plot.band(v, v, v), title = "T" }, "T")
    end
    shown({ plot.image { { 7 } }, title = "T" }, "T")
    shown({ plot.points({ 655000.1, 655000.5 }, { 1e-9, 1e9 }), ylog = true }, "655000.3", "10⁰")
  end)

  it("lays out panels", function()
    local found = texts({ { smooth, title = "A" }, plot.histogram(nile.flow), title = "all", columns = 1 }, plot.panels)
    assert_shows(found, "A", "all", "count")
  end)

  it("refuses what it cannot draw", function()
    for words, bad in pairs {
      ["with braces"] = function() plot(smooth) end,
      ["nothing to draw"] = function() plot {} end,
      ["entry 1 is nil"] = function() plot { nil, smooth } end,
      ["plot.points(x, y)"] = function() plot { nile.year, nile.flow } end,
      ["did you mean 'title'"] = function() plot { smooth, titel = "a" } end,
      ["did you mean 'points'"] = function() return plot.point end,
      [".svg, .png or .pdf"] = function() plot { smooth, file = "a.jpg" } end,
      ["cannot write"] = function() plot { smooth, file = "scripts/none/a.svg" } end,
      ["x has 2 values but y has 1"] = function() plot.line({ 1, 2 }, { 1 }) end,
      ["as in s[e]"] = function() plot.line({ 1, 2 }, variable(2)) end,
      ["must rise"] = function() plot { smooth, xrange = { 2, 1 } } end,
      ["must be positive"] = function() plot { smooth, xrange = { 0, 1 }, xlog = true } end,
      ["numbers go into a layer, as in"] = function() plot { nile } end,
      ["no finite value"] = function() plot { plot.histogram { 0 / 0 } } end,
      ["did you mean 'blue'"] = function() plot.line({ 1 }, { color = "bleu" }) end,
      ["no rule chose"] = function() plot.criterion(select(2, fit(nile.year, nile.flow, { lambda = 1 }))) end,
    } do
      support.raises(bad, words, "plot_spec.lua:")
    end
  end)

  it("says what to install, and keeps the old file when gnuplot is missing or fails", function()
    support.with_file("svg", "old", function(path)
      local folder = path:match "(.*)/"
      local command = ("PATH=%s %s -"):format(support.quote(folder), support.quote(support.batten))
      local script = ("plot { plot.line { 1, 2 }, file = %q }"):format(path)
      assert.matches("apt-get install gnuplot-nox", select(2, support.shell(command, script)), 1, true)
      support.write_file(folder .. "/gnuplot", "#!/bin/sh\necho half; echo broken >&2; exit 3\n")
      support.shell("chmod +x " .. support.quote(folder .. "/gnuplot"))
      assert.matches("status 3: broken", select(2, support.shell(command, script)), 1, true)
      assert.equal("old", support.read_file(path))
    end)
  end)

  it("hands a collector each figure, still writes its file, and lets go after an error", function()
    support.temporary_folder(function(folder)
      local titles = {}
      local function run()
        plot { curve, title = "a" }
        plot { curve, title = "b", file = folder .. "/b.png" }
        error "stop"
      end
      support.raises(function()
        output.collecting(function(_, title) titles[#titles + 1] = title end, run)
      end, "stop")
      plot { curve, title = "c", file = folder .. "/c.svg" }
      assert.same({ "a", "b" }, titles)
      assert.truthy(lfs.attributes(folder .. "/b.png"))
    end)
  end)
end)

describe("the layout of a figure", function()
  it("lines up frames, whatever their legends and ticks", function()
    local function places(spec) -- of the ticks that say 0.5
      local found = {}
      for x, y in svg_of(plot.panels, spec):gmatch "translate%(([%d.]+),([%d.]+)%)[^>]*>%s*<text>0%.50?<" do
        found[#found + 1] = { x = x, y = y }
      end
      assert.equal(2, #found)
      return found[1], found[2]
    end
    local labelled = plot.line({ 10, 20 }, { 0, 1 }, { label = "a" })
    local a, b =
      places { { labelled, yrange = { 0.4, 0.6 } }, { plot.line({ 10, 20 }, { 0, 1 }), yrange = { 0.4, 0.6 } } }
    assert.equal(a.y, b.y)
    local function across(top) return { plot.line({ 0, 1 }, { 10, top }), xrange = { 0.4, 0.6 } } end
    a, b = places { across(20), { across(20)[1], xrange = { 0.4, 0.6 }, ylabel = "y" }, columns = 1 }
    assert.equal(a.x, b.x)
  end)

  it("names every category of a crowded axis", function()
    local names = { "Amsterdam", "Barcelona", "Copenhagen", "Dubrovnik", "Edinburgh", "Frankfurt" }
    shown({ plot.points(names, { 1, 2, 3, 4, 5, 6 }), width = 300 }, table.unpack(names))
  end)

  it("leaves no room for rows that are not drawn", function()
    local _, s = fit({ 1, 2, 3, 4, 1000 }, { 1, 3, 2, 4, 0 }, { lambda = 1, weights = { 1, 1, 1, 1, 0 } })
    assert.is_nil(texts({ s })["1000"])
  end)

  it("numbers all functions where the letters run out", function()
    local rng, e = data.random(1), data.random(2):normal(20)
    for _ = 1, 4 do
      e = e - space.polynomial(1)(rng:uniform(20))
    end
    local s = minimize { loss.squared(e) }
    shown({ s }, "f1(x)", "f4(x)")
    assert.matches("f1(x)", tostring(s), 1, true)
  end)
end)
