-- The program `batten`, from the words of its command line to its exit status.
local command = require "interp.command"
local explain = require "help.explain"
local note = require "base.note"

---What interp/host/services.c provides.
---@class Host
---@field call fun(fn: function, handler: function): "ok"|"error"|"interrupted", any an xpcall that also ends a Ctrl-C
---@field threads fun(count?: integer): integer
---@field be_patient fun() from now on it takes a third Ctrl-C, not a second, to end the process
---@field core string the path of batten-core.so
---@field on_terminal boolean whether standard input is one
---@field version string
---@field lua string
---@field blas string
---@field blas_core string

local STATUS = { ok = 0, error = 1, usage = 2, interrupted = 130 }

---@param outcome string a key of STATUS
---@param message string
---@return integer status
local function complain(outcome, message)
  io.stdout:flush()
  io.stderr:write("batten: ", message, "\n")
  return STATUS[outcome]
end

---@param host Host
---@return string
local function version(host)
  return ("Batten %s\n%s\nBLAS: %s, core %s\nvector unit: %s\nthreads: %d\n"):format(
    host.version,
    host.lua,
    host.blas:match "^%S* ?%S*",
    host.blas_core,
    require("base.native").vector_unit(),
    host.threads()
  )
end

---Batten's names, and `arg` as `lua` lays it out: the script at 0, its arguments above, all else below.
---@param words string[]
---@param script integer
local function set_globals(words, script)
  for name, value in pairs(require "interp.api") do
    _G[name] = value
  end
  require("help.spelling").watch_globals()
  _G.arg = table.move(words, 0, #words, -script, {})
end

---@param chunk function?
---@param problem string?
---@return function
local function loaded(chunk, problem) return chunk or error(problem, 0) end

---@param parsed Command
---@param words string[]
local function run_code(parsed, words)
  for _, code in ipairs(parsed.code) do
    loaded(load(code, "=(command line)"))()
  end
  if parsed.script or parsed.from_stdin then
    local path = not parsed.from_stdin and words[parsed.script] or nil
    loaded(loadfile(path))(table.unpack(words, (parsed.script or #words) + 1))
  end
end

---@param host Host
---@param parsed Command
---@param words string[]
---@return integer status
local function run(host, parsed, words)
  if not (parsed.script or parsed.study or parsed.code[1] or parsed.interactive) then
    parsed.interactive, parsed.from_stdin = host.on_terminal, not host.on_terminal
  end
  set_globals(words, parsed.script or 0)
  local outcome, message = host.call(function()
    if not parsed.study then return run_code(parsed, words) end
    require(parsed.study.job and "study.job" or "study.commands")(parsed.study, host)
  end, explain)
  if outcome ~= "ok" then return complain(outcome, outcome == "error" and message or "interrupted") end
  if parsed.interactive then
    if host.on_terminal then
      print(("Batten %s on %s. help() lists the names, Tab completes, Ctrl-D leaves."):format(host.version, host.lua))
    end
    require "interp.prompt.loop"(host)
  end
  return STATUS.ok
end

---@param host Host
---@param words string[] the program's name at 0, then its arguments
---@return integer status
return function(host, words)
  local parsed, problem = command.parse(words)
  if not parsed then return complain("usage", problem .. "; try 'batten --help'") end
  local threads = host.threads(parsed.threads)
  if threads < (parsed.threads or 0) then
    note(("OpenMP's limits or ulimit allow only %d of the %d threads"):format(threads, parsed.threads))
  end
  if not (parsed.help or parsed.version) then return run(host, parsed, words) end
  io.stdout:write(parsed.help and command.help or version(host))
  return STATUS.ok
end
