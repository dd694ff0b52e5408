local support = require "tests.support"
local run, with_file = support.run, support.with_file

describe("the command line", function()
  it("runs a file with its arguments, past a #! line", function()
    with_file(
      "lua",
      "#!/usr/bin/env batten\nprint(arg[0], #arg, arg[-1], ...)",
      function(path)
        assert.same({ path .. "\t2\t1\ta b\t-e\n", "", 0 }, { run { "--threads", "1", path, "a b", "-e" } })
      end
    )
  end)

  it("runs each -e in order, then the file, and leaves standard input alone", function()
    with_file(
      "lua",
      "print(x, io.read())",
      function(path) assert.equal("3\tline\n", (run({ "-e", "x = 1", "-ex = x + 2", "--", path }, "line\n"))) end
    )
    assert.equal("", (run({ "-e", "x = 1" }, "print 'unread'")))
  end)

  it("runs standard input when given - or nothing", function()
    assert.same({ "function\t0\n", "", 0 }, { run({}, "print(type(clock), select('#', ...))") })
    assert.equal("-\ta\n", (run({ "-", "a" }, "print(arg[0], ...)")))
  end)

  it(
    "says how to compare an array",
    function()
      assert.matches("write v:above(c) or v:below(c)", select(2, run { "-e", "print(data.ones(2) > 1)" }), 1, true)
    end
  )

  it("keeps what a script makes early as it grows, and collects garbage unasked", function()
    local code = [[
      local lists, collected = {}, false
      setmetatable({}, { __gc = function() collected = true end })
      for k = 1, 2000 do lists[k] = {} end
      for i = 1, 300 do for k, list in ipairs(lists) do list[i] = i * k end end
      for _ = 1, 100 do data.ones(1e5) end
      local sum = 0
      for _, list in ipairs(lists) do for _, value in ipairs(list) do sum = sum + value end end
      print(sum, collected)
    ]]
    assert.equal(("%d\ttrue\n"):format(300 * 301 // 2 * (2000 * 2001 // 2)), (run { "-e", code }))
  end)

  it("names what it is made of", function()
    local out, _, status = run { "--threads=3", "--version" }
    assert.equal(0, status)
    assert.matches("^Batten %d+%.%d+%.%d+\nLua 5%.4%.%d+\nBLAS: OpenBLAS [%d.]+%S*, core %w+\n", out)
    assert.matches("vector unit: " .. require "batten.internal"("base.native").vector_unit() .. "\nthreads: 3\n", out)
  end)

  it("prints help", function()
    local out, _, status = run { "--help" }
    assert.equal(0, status)
    assert.matches("^usage: batten", out)
  end)

  for words, complaint in pairs {
    ["--frobnicate"] = "unknown option '--frobnicate'",
    ["-e"] = "-e needs",
    ["--threads"] = "--threads needs",
    ["--threads 0"] = "--threads needs",
    ["--threads 1.5"] = "--threads needs",
    ["--threads 99999999999999999999"] = "--threads needs",
  } do
    it("refuses " .. words .. " with status 2", function()
      local out, errors, status = run(words)
      assert.same({ "", 2 }, { out, status })
      assert.matches(complaint, errors, 1, true)
    end)
  end

  it("passes on the status of os.exit", function() assert.equal(7, select(3, run { "-e", "os.exit(7)" })) end)

  it("lets a script reuse the names of Lua's libraries", function()
    local _, errors = run({}, "table, string, debug, io, tostring = nil\nerror {}")
    assert.equal("batten: stdin:2: error raised with a table value\n", errors)
  end)
end)

describe("an error", function()
  local function failure(script)
    local _, errors, status = run({}, script)
    assert.equal(1, status)
    return errors
  end

  it("is one line when raised at the top of a script", function()
    assert.equal("batten: stdin:2: no good\n", failure "\nerror 'no good'")
    assert.matches("^batten: stdin:1: [^\n]*near <eof>\n$", failure "x =")
  end)

  it("lists the user's calls and none of Batten's", function()
    local errors = failure [[
      local check = require "batten.internal" "base.check"
      local function inner() check.finite("fit", "lambda", "x") end
      inner()]]
    assert.equal(
      'batten: stdin:2: fit: lambda must be a finite number, not "x"\n' .. "  at stdin:2, in 'inner'\n  from stdin:3\n",
      errors
    )
  end)

  it(
    "points at the user's line when Batten's own code trips",
    function()
      assert.matches("^batten: stdin:2: ", failure "\nrequire 'batten.internal'('base.check').suggest('a', nil)")
    end
  )

  it("may be any value", function()
    assert.equal("batten: stdin:1: 42\n", failure "error(42)")
    assert.equal("batten: stdin:1: error raised with a nil value\n", failure "error()")
    assert.equal("batten: stdin:1: why\n", failure "error { message = 'why' }")
    assert.equal(
      "batten: stdin:1: odd\n",
      failure "error(setmetatable({}, { __tostring = function() return 'odd' end }))"
    )
    assert.matches("a table value", failure "error(setmetatable({}, { __tostring = error }))")
  end)

  it("stays short after a runaway recursion", function()
    local errors = failure "local function f() return 1 + f() end f()"
    assert.matches("stack overflow", errors)
    assert.is_true(#errors < 500)
  end)

  it("names a script that is missing", function()
    local _, errors, status = run { "no-such-script.lua" }
    assert.equal(1, status)
    assert.matches("cannot open no-such-script.lua", errors, 1, true)
  end)

  it("is reported when results cannot be written", function()
    for _, code in ipairs { "print(1)", "io.write(1)", "io.write(1) os.exit(0)" } do
      assert.same({ "", "batten: cannot write to standard output\n", 1 }, { run("-e '" .. code .. "' >/dev/full") })
    end
  end)
end)

describe("the prompt", function()
  it(
    "prints expressions and keeps globals",
    function() assert.same({ "> > 3\tnil\n> \n", "", 0 }, { run({ "-e", "x = 1", "-i" }, "y = 2\nx + y, nil\n") }) end
  )

  it("reads on until a statement or an expression is whole", function()
    local out = run({ "-i" }, "for i = 1, 2 do\nprint(i)\nend\n1 +\n2\n")
    assert.equal("> >> >> 1\n2\n> >> 3\n> \n", out)
  end)

  it("goes on after an error", function()
    local out, errors, status = run({ "-i" }, "error 'first'\nx = = 1\n5\nif x then\n")
    assert.same({ "> > > 5\n> >> \n> \n", 0 }, { out, status })
    assert.matches("^stdin:1: first\nstdin:1: unexpected symbol near '='\nstdin:1: 'end' expected", errors)
  end)
end)

describe("stock Lua", function()
  it("gets the names from require, and no global", function()
    local script = ("package.cpath = %q\n"):format(support.batten .. ".so")
      .. [[
      setmetatable(_G, { __newindex = function(_, name) error("set the global " .. name) end })
      local names = {}
      for name in pairs(require "batten") do names[#names + 1] = name end
      table.sort(names)
      print(type(require("batten").clock()), table.concat(names, " "))]]
    local names = require "batten.internal"("base.check").sorted_keys(require "batten")
    local expected = "number\t" .. table.concat(names, " ") .. "\n"
    assert.same({ expected, "", 0 }, { support.shell((os.getenv "STOCK_LUA" or "lua5.4") .. " -", script) })
  end)
end)

describe("a method of arrays called as a function", function()
  it("gets advice", function()
    local _, message = xpcall(load "mean{ 1, 2 }", require "batten.internal" "help.explain")
    assert.matches("write v:mean()", message, 1, true)
  end)
end)
