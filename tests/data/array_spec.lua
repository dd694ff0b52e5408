local helpers = require "tests.data.helpers"
local native = require "batten.internal" "data.native"
local support = require "tests.support"
local raises = support.raises

describe("making arrays", function()
  it("copies lists, rows and columns", function()
    local v = data.vector { 1, 2, 3 }
    local w = data.vector(v)
    w[1] = 9
    assert.same({ 1, 2, 3 }, v:totable())
    assert.same({ { 1, 2 }, { 3, 4 } }, data.matrix { { 1, 2 }, data.vector { 3, 4 } }:totable())
    assert.same({ { 1, 3, 1 }, { 2, 4, 1 } }, data.columns { data.columns { { 1, 2 }, { 3, 4 } }, { 1, 1 } }:totable())
  end)

  it("fills by size", function()
    assert.same({ 0, 0 }, data.zeros(2):totable())
    assert.same({ { 1, 1 } }, data.ones(1, 2.0):totable())
    assert.same({ { 1, 0 }, { 0, 1 } }, data.eye(2):totable())
  end)

  it("spaces values with exact ends", function()
    assert.equal(0.3, data.linspace(0, 1, 11)[4])
    assert.equal(0.7, data.linspace(0.1, 0.7, 7)[7])
    assert.same({ 2 }, data.linspace(2, 5, 1):totable())
    assert.same({ -1e308, 0, 1e308 }, data.linspace(-1e308, 1e308, 3):totable())
    assert.same({ -0.01, -0.1, -1, -10 }, data.geomspace(-0.01, -10, 4):totable())
  end)

  it("meshes with the first coordinate fastest", function()
    assert.same({ { 1, 3, 5 }, { 2, 3, 5 }, { 1, 4, 5 }, { 2, 4, 5 } }, data.mesh({ 1, 2 }, { 3, 4 }, { 5 }):totable())
    assert.equal(0, #data.mesh({}, { 1 }))
  end)

  it("reshapes by columns, and converts without copying", function()
    local A = native.reshape({ 1, 2, 3, 4 }, 2, 2)
    assert.same({ { 1, 3 }, { 2, 4 } }, A:totable())
    assert.is_true(native.is_matrix(A) and rawequal(A, native.array(A)))
    assert.is_false(native.is_matrix(native.reshape(A, 4)) or native.is_array {})
    raises(function() native.reshape(A, 3) end, "2 by 2", "vector of 3")
  end)

  it("names what is wrong", function()
    raises(function() data.matrix { { 1, 2 }, { 3 } } end, "row 2")
    raises(function() data.columns { { 1, 2 }, { 3 } } end, "column 2 has 1")
    raises(function() data.zeros(-1) end, "whole number")
    raises(function() data.zeros(1e9, 1e9) end, "memory")
    raises(function() data.ones(0, 1e18) end, "memory")
    raises(function() data.linspace(0, 1 / 0, 3) end, "finite")
    raises(function() data.geomspace(0, 1, 3) end, "positive")
    raises(function() return data.linspce end, "linspace")
  end)
end)

describe("looking into arrays", function()
  local v, A = data.vector { 10, 20, 30 }, data.matrix { { 1, 2, 3 }, { 4, 5, 6 } }

  it("gives sizes, and ends ipairs", function()
    assert.same({ 3, 3, 1, 2, 2, 3 }, { #v, v.rows, v.cols, #A, A.rows, A.cols })
    local seen = {}
    for i, x in ipairs(v) do seen[i] = x end
    assert.same({ 10, 20, 30 }, seen)
  end)

  it("takes parts as copies", function()
    assert.same({ 20, 30 }, v:slice(2, 3):totable())
    assert.same({}, v:slice(4, 3):totable())
    assert.same({ 30, 10, 30 }, v:take { 3, 1, 3 }:totable())
    assert.same({ { 4, 5, 6 } }, A:slice(2):totable())
    assert.same({ { 4, 5, 6 }, { 1, 2, 3 } }, A:take { 2, 1 }:totable())
    assert.same({ { 4, 5, 6 }, { 2, 5 } }, { A:row(2):totable(), A:col(2):totable() })
    local B = A:copy()
    B:set(1, 3, 7)
    assert.same({ 7, 3 }, { B:get(1, 3), A:get(1, 3) })
  end)

  it("transposes across tiles", function()
    local B = data.random(1):uniform(70, 45)
    for i = 1, 70 do assert.same(B:row(i):totable(), B:t():col(i):totable()) end
  end)

  it("refuses a bad index, with the size", function()
    for _, i in ipairs { 0, -1, 5, 1e300 } do raises(function() return v[i] end, "out of range", "3") end
    raises(function() return v[1.5] end, "whole number")
    raises(function() v[4] = 1 end, "out of range")
    raises(function() v[1] = "1" end, "string")
    raises(function() return A[1] end, "A:get(i, j)")
    raises(function() A:get(1, 4) end, "column 4", "2 by 3")
    raises(function() v:slice(3, 1) end, "3 to 1")
    raises(function() v:take { 1, 0 / 0 } end, "position 2")
  end)

  it("prints compactly", function()
    assert.equal("[1, 0.333333, NaN]", tostring(data.vector { 1, 1 / 3, 0 / 0 }))
    assert.equal("[1, 2, 3, 4, 5, 6, ..., 94, 95, 96, 97, 98, 99] (99 values)", tostring(data.linspace(1, 99, 99)))
    assert.equal("2 by 3 matrix\n  1  2  3\n  4  5  6", tostring(A))
    assert.is_true(#tostring(data.zeros(500, 500)) < 700)
  end)

  it("works with no elements", function()
    local none = data.vector {}
    assert.same({ 0, 0, 0, 0 }, { #(sin(none) + none), #diff(none), none:sum(), none:norm() })
    for _, name in ipairs { "mean", "median", "std", "min", "max" } do helpers.is_nan(none[name](none)) end
    assert.same({ 0, 0 }, (data.zeros(2, 0) * none):totable())
  end)
end)
