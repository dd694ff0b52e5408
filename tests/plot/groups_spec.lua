local internal = require "batten.internal"
local solutions = internal "plot.solutions"
local near = require("tests.support").near

local function marks_of(s, kind)
  local panels, found = solutions.layer(s).draw { x = {}, y = {} }, {}
  for _, mark in ipairs(panels[#panels].marks) do
    if mark.kind == kind then found[#found + 1] = mark end
  end
  return found, panels[#panels]
end

describe("a picture of labels", function()
  local labels, x = { "b", "a", "b", "a", "b", "a" }, data.vector { 0, 0, 1, 1, 2, 2 }
  local y = data.vector { 1, 5, 2.2, 4, 3, 3.3 }

  it("has a point and an error bar for each level, by name", function()
    local f = space.levels()
    local s = minimize { loss.squared(f(labels) - y) }
    local points, panel = marks_of(s, "points")
    assert.same({ "a", "b" }, panel.x.categories)
    near(points[1].y, s[f].coefficients, 0)
    near(marks_of(s, "spans")[1].y2, (s[f]:band { "a", "b" }), 1e-12)
  end)

  it("has a curve, a band and the data for each group", function()
    local f = space.product { space.polynomial(1), space.levels() }
    local s = minimize { loss.squared(f(x, labels) - y) }
    local lines = marks_of(s, "line")
    assert.same({ "a", "b" }, { lines[1].label, lines[2].label })
    near(lines[2].y, s[f](lines[2].x, "b"), 1e-12)
    near(marks_of(s, "points")[1].y, { 5, 4, 3.3 }, 0)
    assert.equal(2, #marks_of(s, "band"))
  end)
end)
