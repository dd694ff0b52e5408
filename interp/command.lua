-- The command line: what its words mean, and the text of --help.
local command = {}

local MOST_THREADS, MOST_JOBS = 1024, 1024

command.help = [=[
usage: batten [options] [FILE [ARGS]]
       batten study FILE [--out DIR] [--jobs N]
       batten verify FILE [--out DIR] [--jobs N]

Runs FILE, a Lua 5.4 script that sees Batten's names as globals and ARGS in `arg`.
With neither FILE nor -e, it prompts on a terminal and otherwise runs standard input.

  -e CODE      run CODE, before FILE; may be repeated
  -i           prompt afterwards
  -            in place of FILE: run standard input
  --           take the next word as FILE
  --threads N  use N threads (default: OMP_NUM_THREADS, or one for each core)
  --version    name Batten, Lua, the BLAS and the vector unit
  --help       print this

`study` runs every case of the study{} in FILE, or resumes, and writes results.csv, report.html
and lock.json. Under mpirun, srun or a Slurm job array, each rank takes its share.
`verify` runs it afresh, changes nothing, and names what differs from lock.json.

  --out DIR    the folder of those files (default: FILE with .out for .lua)
  --jobs N     run N cases at once (default: one for each core)

Exit status: 0 success, 1 error or failed verification, 2 usage, 130 interrupted.
]=]

---@class Command
---@field code string[] the chunks given with -e
---@field script? integer the position of FILE among the words
---@field from_stdin? boolean whether FILE stands for standard input
---@field threads? integer
---@field interactive? boolean
---@field version? boolean
---@field help? boolean
---@field study? StudyCommand

---@class StudyCommand
---@field verb "study"|"verify"
---@field file string
---@field out? string
---@field jobs? integer
---@field job? boolean whether this process is one of a study's jobs
---@field threads? integer
---@field help? boolean

---A flag names the field that it sets. An option with a value stores it, or returns what is wrong with it.
---@alias Options table<string, string|fun(parsed: table, value?: string): string?>

---@param name string
---@param most integer
---@return fun(parsed: table, value?: string): string?
local function count_option(name, most)
  return function(parsed, value)
    local count = value and value:find "^%d+$" and math.tointeger(tonumber(value))
    if not count or count < 1 or count > most then
      return ("--%s needs a whole number from 1 to %d"):format(name, most)
    end
    parsed[name] = count
  end
end

---@type Options
local OPTIONS = {
  ["-i"] = "interactive",
  ["--version"] = "version",
  ["--help"] = "help",
  ["-h"] = "help",
  ["--threads"] = count_option("threads", MOST_THREADS),
  ["-e"] = function(parsed, value)
    if not value then return "-e needs the code to run" end
    table.insert(parsed.code, value)
  end,
}

---@type Options
local STUDY_OPTIONS = {
  ["--help"] = "help",
  ["-h"] = "help",
  ["--job"] = "job",
  ["--threads"] = OPTIONS["--threads"],
  ["--jobs"] = count_option("jobs", MOST_JOBS),
  ["--out"] = function(parsed, value)
    if not value or value == "" then return "--out needs a folder" end
    parsed.out = value
  end,
}

---Reads the option at a position, with its value: the next word, or attached as in -eCODE and --threads=N.
---@param options Options
---@param parsed table
---@param words string[]
---@param at integer
---@return integer next
---@return string? problem
local function read_option(options, parsed, words, at)
  local word = words[at]
  local option = options[word]
  if type(option) == "string" then
    parsed[option] = true
    return at + 1
  end
  if option then return at + 2, option(parsed, words[at + 1]) end
  local name, value = word:match "^(%-%-%a+)=(.*)"
  if not name then
    name, value = word:sub(1, 2), word:sub(3)
  end
  option = options[name]
  if type(option) == "function" then return at + 1, option(parsed, value) end
  return at, ("unknown option '%s'"):format(word)
end

---Reads `study` or `verify` and the words after it, in any order.
---@param parsed Command
---@param words string[]
---@param at integer
---@return Command? parsed
---@return string? problem
local function read_study(parsed, words, at)
  local study, files, problem = { verb = words[at] }, {}, nil
  at = at + 1
  while words[at] and not problem do
    if words[at]:find "^%-." then
      at, problem = read_option(STUDY_OPTIONS, study, words, at)
    else
      files[#files + 1], at = words[at], at + 1
    end
  end
  if problem then return nil, problem end
  study.file, parsed.threads, parsed.help = files[1], study.threads or parsed.threads, study.help or parsed.help
  if #files ~= 1 and not parsed.help then return nil, ("%s needs one FILE"):format(study.verb) end
  if parsed.code[1] or parsed.interactive then return nil, ("%s takes neither -e nor -i"):format(study.verb) end
  parsed.study = study
  return parsed
end

---@param words string[] the arguments; those after FILE belong to the script
---@return Command? parsed
---@return string? problem
function command.parse(words)
  local parsed, at = { code = {} }, 1
  while words[at] and words[at]:find "^%-." and words[at] ~= "--" do
    local after, problem = read_option(OPTIONS, parsed, words, at)
    if problem then return nil, problem end
    at = after
  end
  if words[at] == "study" or words[at] == "verify" then return read_study(parsed, words, at) end
  parsed.from_stdin = words[at] == "-"
  if words[at] == "--" then at = at + 1 end
  parsed.script = words[at] and at
  return parsed
end

return command
