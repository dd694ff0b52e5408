-- The command line: what its words mean, and the text of --help.
local command = {}

local MOST_THREADS = 1024

command.help = [=[
usage: batten [options] [FILE [ARGS]]

Runs FILE, a Lua 5.4 script that sees Batten's names as globals and ARGS in `arg`.
With neither FILE nor -e, it prompts on a terminal and otherwise runs standard input.

  -e CODE      run CODE, before FILE; may be repeated
  -i           prompt afterwards
  -            in place of FILE: run standard input
  --           take the next word as FILE
  --threads N  use N threads (default: OMP_NUM_THREADS, or one for each core)
  --version    name Batten, Lua, the BLAS and the vector unit
  --help       print this

Exit status: 0 success, 1 error, 2 usage, 130 interrupted.
]=]

---@class Command
---@field code string[] the chunks given with -e
---@field script? integer the position of FILE among the words
---@field from_stdin? boolean whether FILE stands for standard input
---@field threads? integer
---@field interactive? boolean
---@field version? boolean
---@field help? boolean

local FLAGS = { ["-i"] = "interactive", ["--version"] = "version", ["--help"] = "help", ["-h"] = "help" }

-- Options that take a value. Each stores it, or returns what is wrong with it.
---@type table<string, fun(parsed: Command, value?: string): string?>
local VALUED = {
  ["-e"] = function(parsed, value)
    if not value then return "-e needs the code to run" end
    table.insert(parsed.code, value)
  end,
  ["--threads"] = function(parsed, value)
    local count = value and value:find "^%d+$" and math.tointeger(tonumber(value))
    if not count or count < 1 or count > MOST_THREADS then
      return ("--threads needs a whole number from 1 to %d"):format(MOST_THREADS)
    end
    parsed.threads = count
  end,
}

---Reads the option at a position, with its value: the next word, or attached as in -eCODE and --threads=N.
---@param parsed Command
---@param words string[]
---@param at integer
---@return integer next
---@return string? problem
local function read_option(parsed, words, at)
  local word = words[at]
  if FLAGS[word] then
    parsed[FLAGS[word]] = true
    return at + 1
  end
  if VALUED[word] then return at + 2, VALUED[word](parsed, words[at + 1]) end
  local name, value = word:match "^(%-%-%a+)=(.*)"
  if not name then name, value = word:sub(1, 2), word:sub(3) end
  if VALUED[name] then return at + 1, VALUED[name](parsed, value) end
  return at, ("unknown option '%s'"):format(word)
end

---@param words string[] the arguments; those after FILE belong to the script
---@return Command? parsed
---@return string? problem
function command.parse(words)
  local parsed, at = { code = {} }, 1
  while words[at] and words[at]:find "^%-." and words[at] ~= "--" do
    local after, problem = read_option(parsed, words, at)
    if problem then return nil, problem end
    at = after
  end
  parsed.from_stdin = words[at] == "-"
  if words[at] == "--" then at = at + 1 end
  parsed.script = words[at] and at
  return parsed
end

return command
