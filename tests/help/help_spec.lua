local support = require "tests.support"

local text = require "batten.internal" "help.terminal"

describe("help", function()
  it("prints every global, with no argument", function()
    local out = support.run { "-e", "help()" }
    for name in pairs(require "batten") do
      assert.matches("%s" .. name .. "%f[%W]", out)
    end
  end)

  it("gives the signature, formula, defaults and example, by name, last part or value", function()
    local entry = text "loss.huber"
    for _, part in ipairs { "loss.huber(r [, delta [, options]])", "2·delta·|r|", "(default: 1)", "--> 5.25" } do
      assert.matches(part, entry, 1, true)
    end
    assert.same({ entry, entry, entry }, { text "huber", text(loss.huber), text "loss.huber()" })
    assert.equal(text "Solution.gap", text "result.gap")
  end)

  it("knows each kind of value, and its methods", function()
    local g, s = interpolate({ 1, 2, 3 }, { 1, 2, 4 })
    local v = variable(2)
    for name, value in pairs {
      Array = data.ones(2),
      Table = data.table {},
      Random = data.random(1),
      Unknown = space.spline(),
      Expression = v,
      Term = reg.l1(v),
      Constraint = v:equals(0),
      Auto = auto(),
      Kernel = kernel.thin_plate(),
      Solver = solver.direct(),
      Solution = s,
      Path = sweep { loss.squared(v - 1) + auto() * reg.ridge(v), values = { 1 } },
      Fitted = g,
      Outputs = interpolate({ 1, 2 }, data.eye(2)),
      Several = select(2, interpolate({ 1, 2 }, data.eye(2))),
      Layer = plot.line { 1, 2 },
      loss = loss,
      plot = plot,
      ["g:band"] = g.band,
      ["e:sum"] = v.sum,
      ["a:sum"] = data.ones(1).sum,
    } do
      assert.equal(text(name), text(value))
      assert.equal(name, text(value):sub(1, #name))
    end
    assert.matches("\n  s.edf +The effective", text(s))
  end)

  it("lists a topic, searches, and suggests", function()
    assert.matches("^Kernels.*kernel.matern%(nu %[, width%]%)", text "kernels")
    assert.matches("f:increasing.*f:decreasing", text "monotone")
    assert.matches("did you mean 'loss.huber'", text "hubr")
    assert.matches("Nothing is called", text "%[(zzz")
    assert.matches("no entry", text(print))
    support.raises(function() text(nil) end, "quotes")
  end)
end)
