-- The other specs are only as strict as these helpers.
local support = require "tests.support"
local near, raises = support.near, support.raises

describe("the specs' helpers", function()
  it("compare numbers and nested lists within a tolerance", function()
    near({ { 1, 2 }, { 3, math.huge } }, { { 1.05, 2 }, { 3, math.huge } }, 0.1)
    raises(function() near({ { 1, 2 } }, { { 1, 2.2 } }, 0.1) end, "[1][2]", "off by 0.2")
  end)

  it("fail on NaN, on unlike shapes and on tables that are no lists", function()
    raises(function() near(0 / 0, 0 / 0, 1) end, "nan")
    raises(function() near({ 1, 2 }, { 1 }, 1) end, "2 elements")
    raises(function() near(nil, 1, 1) end, "nil")
    raises(function() near({ a = 1 }, { a = 5 }, 1) end, "no list")
  end)

  it("fail when an error is missing or says something else", function()
    assert.has_error(function() raises(function() end) end)
    assert.has_error(function() raises(function() error "abc" end, "a.c") end)
  end)

  it("remove a temporary file after an error", function()
    local used
    raises(function()
      support.with_file(".csv", "a\n", function(path)
        used = path
        error(support.read_file(path) .. path)
      end)
    end, "a\n", ".csv")
    assert.is_nil((io.open(used)))
  end)

  it("restore the vector unit", function()
    local native = require "batten.internal" "base.native"
    local before = native.vector_unit()
    raises(function() support.each_vector_unit(error) end, "baseline")
    assert.equal(before, native.vector_unit())
  end)
end)
