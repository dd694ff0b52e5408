local support = require "tests.support"

-- Defines ctrl_c(), after which the process gets one SIGINT shortly. The pipe is kept, as closing it would wait.
local CTRL_C = [[function ctrl_c() pipe = io.popen "sleep 0.05; kill -INT $PPID" end]]

-- Runs a script under a time limit, so that one that ignores the signal fails instead of hanging.
local function run(script, options)
  local quote = support.quote
  local command = ("timeout -s KILL 30 %s -e %s %s"):format(quote(support.batten), quote(CTRL_C), options or "-")
  return support.shell(command, script)
end

describe("Ctrl-C", function()
  for name, loop in pairs {
    ["a loop"] = "spin()",
    ["a long loop in C"] = "diff(data.zeros(2e6), 1e6)",
    ["a loop of pcall"] = "while true do pcall(spin) end",
    ["a loop of xpcall"] = "while true do xpcall(spin, function() end) end",
    ["a wrapped coroutine"] = "coroutine.wrap(function() while true do pcall(spin) end end)()",
    ["a loop of resumed coroutines"] = "while true do coroutine.resume(coroutine.create(spin)) end",
    ["a pcall that would carry on"] = "pcall(spin) print 'carried on'",
  } do
    it("ends " .. name .. " with status 130, keeping the output so far", function()
      local script = "local function spin() while true do end end io.write 'before' ctrl_c() " .. loop
      assert.same({ "before", "batten: interrupted\n", 130 }, { run(script) })
    end)
  end

  it("ends the process the second time, where no hook can run", function()
    local script = [[
      pipe = io.popen "while sleep 0.1 && kill -INT $PPID; do :; done 2>/dev/null"
      string.find(("a"):rep(200), ("a*"):rep(20) .. "b")]]
    assert.same({ "", "", 130 }, { run(script) })
  end)

  it("returns to the prompt each time, keeping globals and coroutines", function()
    local lines = {
      "x, count = 1, coroutine.wrap(function() for i = 1, 1e9 do coroutine.yield(i) end end)",
      "ctrl_c() while true do pcall(error) end",
      "ctrl_c() while true do end",
      "x + count()",
    }
    assert.same({ "> > > > 2\n> \n", ("\ninterrupted\n"):rep(2), 0 }, { run(table.concat(lines, "\n"), "-i") })
  end)
end)
