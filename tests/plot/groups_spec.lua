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

describe("a picture under a likelihood", function()
  local rng = data.random(1)
  local x, z, group = rng:uniform(200), rng:uniform(200), rng:integers(200, 2)
  local counts = rng:poisson(exp(x + group))

  it("has levels, curves and maps on the scale of the response", function()
    local u = space.levels()
    local s = minimize { loss.poisson(u(group), counts) }
    near(marks_of(s, "points")[1].y[2], counts:dot(group - 1) / (group - 1):sum(), 1e-6)
    near(marks_of(s, "spans")[1].y2, exp((s[u]:band { 1, 2 })), 1e-12)
    local f = space.product { space.polynomial(1), space.levels() }
    s = minimize { loss.poisson(f(x, group), counts) }
    local line = marks_of(s, "line")[2]
    near(line.y, exp(s[f](line.x, 2)), 1e-12)
    assert.equal(counts:max(), marks_of(s, "points")[2].y:max())
    local g = space.product { space.polynomial(1), space.polynomial(1) }
    assert.is_true(marks_of(minimize { loss.poisson(g(x, z), counts) }, "image")[1].z:min() > math.exp(1))
  end)

  it("leaves one term of several on the scale of the link", function()
    local f, u = space.polynomial(1), space.levels()
    local s = minimize { loss.poisson(f(x) + u(group), counts) + reg.ridge(u) }
    near(marks_of(s, "points")[1].y, s[u].coefficients, 0)
  end)
end)
