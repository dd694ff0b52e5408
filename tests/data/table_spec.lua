local native = require "batten.internal" "data.native"
local support = require "tests.support"
local near, raises = support.near, support.raises

describe("a table", function()
  local d
  before_each(function()
    d = data.table { { " rows ", { 1, 2 } }, { "Höhe", { 3, 4 } }, { "who", { "Ann", "Bo" } } }
  end)

  it("gives columns by name, in any letter case, or by number", function()
    assert.same({ "rows", "Höhe", "who" }, data.names(d))
    assert.same(data.names(d), getmetatable(d).__names(d))
    near({ #d, d.rows[2], d["HÖHE"][1], d[2][2] }, { 2, 2, 3, 4 }, 0)
    assert.equal(1, data.table({ { "Level\n (m)", { 1 } } })["level (m)"][1])
    assert.equal("Ann Bo", table.concat(d.who, " "))
  end)

  it("lists its columns when one is unknown, and does not choose between two", function()
    raises(function() return d.rws end, "'rws'", "rows, Höhe, who")
    raises(function() return d[4] end, "no column 4")
    local twins = data.table { { "t", { 1 } }, { "T", { 2 } }, { "ab", { 3 } }, { "ab", { 4 } } }
    assert.same({ 1, 2 }, { twins.t[1], twins.T[1] })
    raises(function() return twins.ab end, "3 or 4")
  end)

  it("serves as a matrix unless a column is text", function()
    near(native.array(data.except(d, "WHO")), { { 1, 3 }, { 2, 4 } }, 0)
    assert.same({ "Höhe" }, data.names(data.except(d, { 1, "who" })))
    raises(function() data.matrix(d) end, "'who'", "row 1", "Ann")
    raises(function() return d.who * 2 end, "Ann")
    raises(function() return data.except(d, 1).who:mean() end, "Ann")
  end)

  it("takes new columns, as copies", function()
    local v = data.vector { 5, 6 }
    d.extra = v
    v[1] = 0
    local names = {}
    for name in pairs(d) do names[#names + 1] = name end
    assert.same({ "extra", 5 }, { names[4], d.extra[1] })
    raises(function() d.rows = { 1 } end, "1 values", "2 rows")
  end)

  it("prints", function()
    assert.equal("table of 2 rows and 3 columns\n  rows  Höhe  who\n     1     3  Ann\n     2     4   Bo", tostring(d))
  end)

  it("refuses what is no list of names and columns", function()
    raises(function() data.table { x = { 1 } } end, '{ "x", x }')
    raises(function() data.table { { "x", { 1 } }, { "y", { 1, 2 } } } end, "'y' has 2", "'x' has 1")
    raises(function() data.table { { "x", data.eye(2) } } end, "2 by 2")
    raises(function() data.names {} end, "table of columns")
  end)
end)
