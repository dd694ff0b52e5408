-- The prompt and the progress line, as a person at a terminal meets them.
local support = require "tests.support"
local terminal = require "tests.interp.terminal"

local UP, LEFT, BACKSPACE, CTRL_C, CTRL_D, CTRL_R = "\27[A", "\27[D", "\127", "\3", "\4", "\18"

local function at_prompt(use, folder)
  if not folder then
    return support.temporary_folder(function(new) return at_prompt(use, new) end)
  end
  local status = terminal(folder, "", function(t)
    t:expect "Ctrl-D leaves.\n> "
    use(t, folder)
    t:press(CTRL_D)
    t:expect "\n"
  end)
  assert.equal(0, status)
end

describe("the prompt on a terminal", function()
  it("edits by characters, whatever the locale", function()
    at_prompt(function(t)
      assert.equal("λ→é", t:enter('"λσ→"' .. LEFT .. "é" .. LEFT .. LEFT .. BACKSPACE))
      assert.equal("", t:enter("for i = 1, 2 do", ">> "))
      assert.equal("1\n2", t:enter "\tprint(i) end")
    end)
  end)

  it("recalls entries in later runs, whole and private, beside those of another prompt", function()
    support.temporary_folder(function(folder)
      at_prompt(function(t)
        t:enter '"caf" .. "é\\\\"'
        support.temporary_folder(function(other)
          assert(require("lfs").link(folder .. "/.batten_history", other .. "/.batten_history", true))
          at_prompt(function(second) second:enter "6 * 7" end, other)
        end)
        t:enter("100 + -- one", ">> ")
        t:enter "23"
      end, folder)
      at_prompt(function(t)
        assert.equal("café\\", t:enter(UP:rep(3)):match "[^\n]*$")
        assert.equal("123", t:enter(UP:rep(2)):match "[^\n]*$")
        assert.equal("42", t:enter(CTRL_R .. "6 "):match "[^\n]*$")
      end, folder)
      assert.equal("rw-------", require("lfs").attributes(folder .. "/.batten_history", "permissions"))
    end)
  end)

  it("leaves alone a file or a pipe that is no history", function()
    local lfs = require "lfs"
    for kind, making in pairs { file = "echo precious >", ["named pipe"] = "mkfifo" } do
      support.temporary_folder(function(folder)
        local path = folder .. "/.batten_history"
        support.shell(("%s %s && chmod 644 %s"):format(making, support.quote(path), support.quote(path)))
        terminal(folder, "", function(t)
          assert.matches("no history file", t:expect "\n> ")
          assert.equal("42", t:enter "6 * 7")
          t:press "\4"
        end)
        assert.same({ kind, "rw-r--r--" }, { lfs.attributes(path, "mode"), lfs.attributes(path, "permissions") })
        if kind == "file" then assert.equal("precious\n", support.read_file(path)) end
      end)
    end
  end)

  it("completes with Tab, and lists where it cannot", function()
    at_prompt(function(t, folder)
      support.write_file(folder .. "/gauge.csv", "level,Solar.R,débit é\n1,2,3\n")
      t:enter 'local d = data.rea\t "gau\t'
      assert.equal("1\t[2]\t[3]", t:enter "d.le\t:mea\t() // 1 | 0, d.So\t, d.dé\t")
      t:press "loss.l\t"
      t:expect "\nlog_barrier  logistic     lp\n"
      assert.equal("8.0", t:enter "p({ 2 }, 3) // 1")
    end)
  end)

  it("keeps the variables through Ctrl-C while editing, in a loop and in a solve", function()
    at_prompt(function(t)
      t:enter "local kept = 41"
      t:enter("if kept then", ">> ")
      for _ = 1, 4 do
        t:press("kept = 0" .. CTRL_C)
        t:expect "^C\n> "
      end
      t:press "local n = 0 while true do n = n + 1 if n == 9 then print(n * 111) end end\r"
      t:expect "999\n"
      t:press(CTRL_C)
      t:expect "interrupted\n> "
      t:enter "local v, y = variable(20000), data.random(1):normal(20000)"
      t:press "sweep{ loss.huber(v - y, 1) + auto() * reg.tv(v, 2), values = data.linspace(1, 9, 1e5) }\r"
      t:expect "] sweep "
      t:expect " of 100000"
      t:press(CTRL_C)
      assert.matches("\r\27%[K\ninterrupted\n> $", t:expect "interrupted\n> ")
      assert.equal("42\ttrue", t:enter "kept + 1, n >= 9")
    end)
  end)

  it("warns before a repeated Ctrl-C ends the process", function()
    support.temporary_folder(function(folder)
      local status = terminal(folder, "", function(t)
        t:expect "> "
        t:press 'print(9 * 111) string.find(("a"):rep(200), ("a*"):rep(20) .. "b")\r'
        t:expect "999\n"
        for _ = 1, 2 do
          os.execute "sleep 0.2"
          t:press(CTRL_C)
        end
        t:expect "one more Ctrl-C"
        t:press(CTRL_C)
      end)
      assert.equal(130, status)
    end)
  end)
end)

describe("progress", function()
  local JOB = [[
    local progress = require "batten.internal" "base.progress"
    fit({ 1, 2, 3, 4, 5, 6 }, { 1, 3, 4, 4.5, 3, 1 })
    print "quick"
    local outer <close> = progress.start "study"
    outer:advance(2, 5)
    local inner <close> = progress.start "fit"
    for _ = 1, 3 do progress.count "trial" end
    progress.detail("step %d", 7)
    io.read()]]

  it("shows nested tasks on one line after a while, and erases it", function()
    support.temporary_folder(function(folder)
      terminal(folder, "-e " .. support.quote(JOB .. " inner:__close() outer:__close() print 'done'"), function(t)
        assert.equal("quick\n", t:expect "quick\n")
        assert.not_matches("0:00", t:expect "] study 2 of 5: fit: trial 3: step 7")
        t:press "\r"
        t:expect "\r\27[Kdone\n"
      end)
    end)
  end)

  it("writes nothing to a file", function()
    local command = ("sleep 1.3 | %s -e %s"):format(support.quote(support.batten), support.quote(JOB))
    assert.same({ "quick\n", "", 0 }, { support.shell(command) })
  end)
end)
