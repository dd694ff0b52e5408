-- A job's whole life: it loads the script, then does the runs that its parent sends until the channel is closed.
local check = require "base.check"
local explain = require "help.explain"
local inputs = require "study.inputs"
local native = require "study.native"
local records = require "study.records"
local runner = require "study.runner"
local script = require "study.script"

---The parent has loaded the script too, and has shown what that prints.
---@param request StudyCommand
---@param host Host
---@return StudyScript, fun(index: integer): RunOutcome
local function load_quietly(request, host)
  local nowhere <close> = assert(io.open("/dev/null", "w"))
  local output, errors = assert(native.divert(io.stdout, nowhere)), assert(native.divert(io.stderr, nowhere))
  local _ <close> = setmetatable({}, {
    __close = function()
      native.revert(io.stdout, output)
      native.revert(io.stderr, errors)
    end,
  })
  local loaded = script.load(request.file, host, request.verb == "verify")
  local _, threads = native.threads(loaded.plan.threads)
  if threads < loaded.plan.threads then
    check.fail("the study has %d threads, and ulimit -v or -d leaves room for %d", loaded.plan.threads, threads)
  end
  return loaded, runner(loaded.plan)
end

---@param request StudyCommand
---@param host Host
return function(request, host)
  local channel = native.serve() or check.fail "--job is for the processes that a study starts; did you mean --jobs?"
  require("base.progress").silence()
  local ok, loaded, run = xpcall(load_quietly, explain, request, host)
  native.send(channel, records.encode(ok and { "ready", loaded.fingerprint } or { "broken", loaded }))
  if not ok then return end
  local rest = ""
  for bytes in native.receive, channel do
    rest = records.decode(rest .. bytes, function(record)
      for k = 2, #record do
        local index = math.floor(record[k])
        local outcome = run(index)
        io.stdout:flush()
        native.send(channel, records.of_inputs(inputs.take()) .. records.of_outcome(index, outcome))
      end
    end)
  end
end
