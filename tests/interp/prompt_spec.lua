local internal = require "batten.internal"
local support = require "tests.support"

local Scope = internal "interp.prompt.scope"

-- Types the lines at a prompt on a pipe -> what it printed without its signs, and its errors.
local function typed(...)
  local out, errors = support.run({ "-i" }, table.concat({ ... }, "\n") .. "\n")
  return out:gsub(">?> ", ""):gsub("\n+$", ""), errors
end

describe("locals at the prompt", function()
  it("last, and are shared with closures both ways", function()
    local out = typed(
      "local n = 0",
      "local function bump() n = n + 1 return n end",
      "bump(), bump()",
      "n = 10",
      "bump(), n, _G.n",
      "local n = n * 2",
      "bump(), n"
    )
    assert.equal("1\t2\n11\t11\tnil\n12\t22", out)
  end)

  it(
    "hide a global without changing it, even while nil",
    function() assert.equal("nil\ttable\n3", (typed("local data", "data, type(_G.data)", "data = 3", "data"))) end
  )

  it("stay inside their block, string or comment", function()
    local out = typed(
      "do local a = 1 end for i = 1, 2 do local b = i end",
      "local s = 'local c = 1 d' -- local e = 2 f()",
      "local t = [[",
      "local g = 1 h ]] local u <const> = 7",
      "a, b, c, e, g, s, t, u"
    )
    assert.equal("nil\tnil\tnil\tnil\tnil\tlocal c = 1 d\tlocal g = 1 h \t7", out)
  end)

  it("survive an error or a return later in their entry, and one in their own redefinition", function()
    local out =
      typed("local a = 1 a = 2 error 'no' local b = 3", "local c = a or", "5 return c", "local a = error()", "a, b, c")
    assert.equal("2\n2\tnil\t2", out)
  end)

  it("may be more than a Lua function can hold", function()
    local lines = {}
    for i = 1, 300 do
      lines[i] = ("local v%d = %d"):format(i, i)
    end
    assert.equal("301", (typed(table.concat(lines, "\n"), "v1 + v300")))
  end)
end)

describe("the prompt's display", function()
  local function shown(...) return internal "interp.prompt.display"(table.pack(...)) end

  it("opens plain tables, within limits", function()
    assert.equal(
      '{ 1, "a", { {...} }, [9] = true, x = [1, 1] }',
      shown { 1, "a", { { 2 } }, x = data.ones(2), [9] = true }
    )
    local loop = {}
    loop.self = loop
    assert.equal("{ self = { self = {...} } }\t{}\tnil", shown(loop, {}, nil))
    assert.matches("30%.0, %.%.%. %(1000 in all%) }$", shown(data.linspace(1, 1000, 1000):totable()))
  end)

  it("gives a function's signature, and each tall value its own lines", function()
    assert.matches("^data.zeros%(n %[, m%]%): A vector", shown(data.zeros))
    assert.equal("1\n1 by 1 matrix\n  1", shown(1, data.eye(1)))
  end)
end)

describe("completion", function()
  local scope = Scope.new()
  local prelude = [[
    local batten, calls = require "batten", 0
    local fit, minimize, auto, space, loss = batten.fit, batten.minimize, batten.auto, batten.space, batten.loss
    local d = batten.data.table{ { "time", { 1, 2, 3 } }, { "end", { 1, 2, 4 } },
      { "a b", { 0, 0, 0 } }, { "a c", { 0, 0, 0 } } }
    local f, text = space.spline(), "abc"
    local path = batten.sweep{ loss.squared(f(d.time) - d[2]) + auto() * batten.reg.smoothness(f), values = { 1 } }
    local trap = setmetatable({ own = { inner = 1 } }, { __index = function() calls = calls + 1 end })]]
  assert(scope:compile(prelude))()

  local function completed(text)
    local deleted, inserted, listing =
      internal "interp.prompt.complete"(text, 80, scope, { glob = function() return {} end })
    return listing or text:sub(1, #text - (deleted or 0)) .. (inserted or "")
  end

  for text, expected in pairs {
    ["x = minim"] = "x = minimize",
    ["batten.plot{ batten.plot.his"] = "batten.plot{ batten.plot.histogram",
    ["batten.plot{ s, xla"] = "batten.plot{ s, xlabel = ",
    ["whi"] = "while",
    ["'a' ..tex"] = "'a' ..text",
    ["text:upp"] = "text:upper",
    ["f:inc"] = "f:increasing",
    ["path[1].ed"] = "path[1].edf",
    ["path[1][f]:std"] = "path[1][f]:stderr",
    ["path[1][f].coe"] = "path[1][f].coefficients",
    ["print(d.ti"] = "print(d.time",
    ["d.en"] = 'd["end"]',
    ["d.a"] = "a b  a c",
    ["d['a b"] = "d['a b']",
    ['d["a b"]:med'] = 'd["a b"]:median',
    ["trap.own.in"] = "trap.own.inner",
    ["fit(d.time, f(d[1]), { lam"] = "fit(d.time, f(d[1]), { lambda = ",
    ["minimize{ loss.squared(e, { wei"] = "minimize{ loss.squared(e, { weights = ",
    ["minimize{ loss.squared(e), -- (\n  tol"] = "minimize{ loss.squared(e), -- (\n  tolerance = ",
    ["minimize{ los"] = "minimize{ loss",
    ["space.spline { "] = "knots =   order =   period =",
    ['auto "g'] = 'auto "gcv"',
    ["fit(x, y, { lambda = 'lc"] = "fit(x, y, { lambda = 'lcurve'",
    ["nothing.here"] = "nothing.here",
  } do
    it(("takes %q"):format(text), function() assert.equal(expected, completed(text)) end)
  end

  it("runs none of the user's code", function()
    assert.equal("trap.other.x", completed "trap.other.x")
    assert.equal(0, scope:value "calls")
  end)
end)

describe("a misspelt name", function()
  local function failure(script) return (select(2, support.run({}, script))) end

  for script, advice in pairs {
    ["minimise{}"] = "(global 'minimise'); did you mean 'minimize'?",
    ["local width = 1 print(2 * widht)"] = "did you mean 'width'?",
    ["local lambda = auto()\nminimize{\n lamda *\n reg.l1(variable()) }"] = "defined: did you mean 'lambda'?",
    ["fit({ 1, 2 }, nowhere)"] = "; 'nowhere' is not defined\n",
    ["data.ones(3):meen()"] = "did you mean 'mean'?",
    ["local v = data.ones(3) print(v.rosw + 1)"] = "did you mean 'rows'?",
    ["data.random(1):normall(3)"] = "did you mean 'normal'?",
    ["space.spline():increasin()"] = "did you mean 'increasing'?",
    ["kernel.gaussian(1):matirx{ 1 }"] = "did you mean 'matrix'?",
    ["math.flor(1)"] = "did you mean 'floor'?",
    ["loss.hubr(1)"] = "did you mean 'huber'?",
    ["print(minimize{ loss.squared(variable()) }.edff)"] = "did you mean 'edf'?",
    ["space.spline{ knot = 3 }"] = "did you mean 'knots'?",
  } do
    it(("gets advice in %q"):format(script), function() assert.matches(advice, failure(script), 1, true) end)
  end

  it("is still nil, and is not blamed for a later error", function()
    assert.not_matches("verbose", failure "assert(verbose == nil)\nfit({ 1, 2 }, nil)")
    assert.not_matches("did you mean", failure "zzzzzz()")
  end)

  it("may be one of the prompt's locals", function()
    local _, errors = typed("local height = 1", "hieght + 1", "heigt")
    assert.matches(
      "%(global 'hieght'%); did you mean 'height'%?\nnote: 'heigt' is not defined; did you mean 'height'",
      errors
    )
  end)
end)
