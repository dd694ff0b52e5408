-- Drives the program through a pseudo-terminal, which util-linux's `script` provides.
local support = require "tests.support"

local Terminal = {}
Terminal.__index = Terminal

-- Waits until the output holds the plain text, after all that was waited for before. Returns what came up to there.
function Terminal:expect(text)
  local deadline = clock() + 60
  repeat
    local output = support.read_file(self.log):gsub("\r\n", "\n")
    local _, last = output:find(text, self.seen + 1, true)
    if last then
      output, self.seen = output:sub(self.seen + 1, last), last
      return output
    end
    self.waiting = output:sub(self.seen + 1)
    os.execute "sleep 0.005"
  until clock() > deadline
  error(("%q did not appear; the terminal has %q"):format(text, self.waiting), 2)
end

function Terminal:press(keys) assert(self.keyboard:write(keys):flush()) end

-- Types the keys and Enter -> what is printed between that line and the next prompt.
function Terminal:enter(keys, sign)
  self:press(keys .. "\r")
  return self:expect("\n" .. (sign or "> ")):match "\n(.-)\n?>+ $"
end

-- Calls use(terminal) on `batten ARGUMENTS`, started in the folder, which is also its home -> its exit status.
return function(folder, arguments, use)
  local quote, log = support.quote, folder .. "/terminal.log"
  local program = ("stty cols 80 rows 24; exec %s %s"):format(quote(support.batten), arguments)
  local command = 'cd %s && exec env -u BATTEN_HISTORY -u EDITRC HOME="$PWD" TERM=xterm LC_ALL=C SHELL=/bin/sh '
    .. "timeout 120 script -qec %s /dev/null >>%s"
  support.write_file(log, "")
  local keyboard = assert(io.popen(command:format(quote(folder), quote(program), quote(log)), "w"))
  local ok, problem = pcall(use, setmetatable({ keyboard = keyboard, log = log, seen = 0 }, Terminal))
  local _, _, status = keyboard:close()
  if not ok then error(problem, 0) end
  return status
end
