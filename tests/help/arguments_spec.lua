-- No public function or method ignores an argument or an option. Each is called as its example in the help calls it,
-- and then again with something more.
local internal = require "batten.internal"
local lfs = require "lfs"
local support = require "tests.support"
local raises = support.raises

local entries, lookup = internal "help.entries", internal "help.lookup"

-- More than any signature has.
local FAR = 12

-- The arguments of the example's first call of the function. The hook sees them as its locals.
local function first_call(entry, fn)
  local arguments
  local function note_call()
    local call = debug.getinfo(2, "fr")
    if arguments or call.func ~= fn then return end
    arguments = { n = call.ntransfer }
    for i = 1, call.ntransfer do
      arguments[i] = select(2, debug.getlocal(2, call.ftransfer + i - 1))
    end
    while debug.getlocal(2, call.ntransfer - arguments.n - 1) do
      arguments[arguments.n + 1] = select(2, debug.getlocal(2, call.ntransfer - arguments.n - 1))
      arguments.n = arguments.n + 1
    end
  end
  local environment = setmetatable({ print = function() end }, { __index = _G })
  local example = assert(load(table.concat(entry.example, "\n"), "=" .. entry.name, "t", environment))
  debug.sethook(note_call, "c")
  local ok, problem = pcall(example)
  debug.sethook()
  assert(ok, problem)
  return assert(arguments, "the example must call " .. entry.name)
end

local function assert_refuses(fn, arguments, place, value)
  local changed = table.move(arguments, 1, arguments.n, 1, {})
  changed[place] = value
  local ok, message = pcall(function() fn(table.unpack(changed, 1, math.max(place, arguments.n))) end)
  assert(not ok, ("argument %d is ignored"):format(place))
  assert(message:find "^tests/help/arguments_spec.lua:%d+: " and not message:find "attempt to", message)
end

local function assert_uses_all(entry, fn)
  local skip = (entry.kind == "method" or type(fn) == "table") and 1 or 0
  if type(fn) == "table" then fn = getmetatable(fn).__call end
  local arguments = entry.name == "help" and { "sin", n = 1 } or first_call(entry, fn) -- which prints its answer
  for place = arguments.n + 1, FAR do
    assert_refuses(fn, arguments, place, { nonsense = 1 })
  end
  assert_refuses(fn, arguments, FAR, 2)
  for i, parameter in ipairs(entry.parameters) do
    local given = arguments[skip + i]
    local is_data = parameter.type:find "ArrayLike%f[^%w%[]" or parameter.type:find "Operand"
      or parameter.type:find "Sites" or parameter.type == "T"
    if type(given) == "table" and not getmetatable(given) and not is_data then
      given.nonsense = 1
      assert_refuses(fn, arguments, skip + i, given)
      given.nonsense = nil
    end
  end
end

describe("an argument too many", function()
  for _, entry in ipairs(entries.list) do
    if entry.kind == "function" or entry.kind == "method" then
      it("is refused by " .. entry.name, function()
        local fn = assert(lookup.values()[entry], "its class needs an instance in modules/help/lookup.lua")
        local ok, problem = support.temporary_folder(function(folder)
          assert(lfs.chdir(folder))
          return pcall(internal("plot.output").collecting, function() end, function() assert_uses_all(entry, fn) end)
        end)
        assert(lfs.chdir(support.root))
        assert(ok, problem)
      end)
    end
  end

  local v = data.vector { 1, 2, 4, 3 }

  it("is named, with the right way to call", function()
    raises(function() return v:copy(2) end, "copy: unexpected argument (2); it is called as a:copy()")
    raises(function() return data.eye(2, { sparse = true }) end, "data.eye: unexpected option 'sparse'", "data.eye(n)")
    raises(function() return log(v, 10) end, "log(x) / log(base)")
  end)

  it("is refused by objects that are called, and after sites", function()
    local g, f = fit(v, v ^ 2, { lambda = 1 }), space.spline()
    local square = loss.custom { function(r) return r ^ 2 end, function(r) return 2 * r end, function() return 2 end }
    raises(function() return kernel.gaussian(1)(0.5, 2) end, "unexpected argument (2)", "k(r)")
    raises(function() return square(v, nil, 2) end, "unexpected argument (2)")
    raises(function() return g(v, { nonsense = 1 }) end, "unexpected option 'nonsense'")
    raises(function() return f(v, { nonsense = 1 }) end, "unexpected option 'nonsense'")
    raises(function() return g:band(2, 0.9, 3) end, "unexpected argument (3)")
    raises(function() return plot.line(v, { label = "a" }, { color = "red" }) end, "unexpected option 'color'")
  end)

  it("is not a nil, nor a second result that has a place", function()
    assert.equal(4, #v:copy(nil, nil))
    assert.truthy(plot.band(v, fit(v, v ^ 2, { lambda = 1 }):band(v)))
  end)

  it("leaves a function free to yield", function()
    local f = space.basis { function(x) return x * coroutine.yield() end }
    local solve = coroutine.wrap(function() return minimize { loss.squared(f(v) - v) } end)
    local s = solve()
    while not s do
      s = solve(2)
    end
    support.near(s[f].coefficients, { 0.5 }, 1e-12)
  end)
end)
