-- `batten study` and `batten verify`. Each returns on success, and otherwise raises.
local Journal = require "study.journal"
local Pool = require "study.pool"
local check = require "base.check"
local counted = require("data.show").counted
local inputs = require "study.inputs"
local launcher = require "study.launcher"
local locks = require "study.lock"
local native = require "study.native"
local note = require "base.note"
local report = require "study.report"
local results = require "study.results"
local scripts = require "study.script"

---@class StudyWork
---@field verb string
---@field host Host
---@field script StudyScript
---@field launch Launch
---@field jobs integer
---@field out string the folder of output, absolute
---@field shown string the same, as the user would write it
---@field loaded StudyInput[] what loading the script read
---@field findings Findings
---@field journal? Journal

---@param work StudyWork
---@param list StudyInput[]
local function add_inputs(work, list)
  for _, input in ipairs(list) do
    Pool.add_input(work.findings, input)
  end
end

---@param request StudyCommand
---@param host Host
---@return StudyWork
local function prepare(request, host)
  local shown = (request.out or request.file:gsub("%.lua$", "") .. ".out"):gsub("(.)/+$", "%1")
  local out = shown:find "^/" and shown or ("%s/%s"):format(assert(native.enter "."), shown)
  local launch, cores = launcher(), host.threads()
  local script = scripts.load(request.file, host, request.verb == "verify")
  local work = {
    verb = request.verb,
    host = host,
    script = script,
    launch = launch,
    jobs = request.jobs or math.max(1, math.min(cores, launch.cores or cores) // script.plan.threads),
    out = out,
    shown = shown,
    loaded = inputs.take(),
    findings = { outcomes = {}, inputs = {} },
  }
  add_inputs(work, work.loaded)
  return work
end

---The runs of this rank that have no result yet. Runs are dealt in rounds, each starting one rank further on, so
---that no rank gets all of one slow case.
---@param work StudyWork
---@return integer[] runs
---@return integer share how many are this rank's
local function runs_to_do(work)
  local runs, share, size = {}, 0, work.launch.size
  for index = 1, work.script.plan.count do
    if (index - 1 + (index - 1) // size) % size == work.launch.rank then
      share = share + 1
      runs[#runs + 1] = type(work.findings.outcomes[index]) ~= "table" and index or nil
    end
  end
  return runs, share
end

---@param work StudyWork
local function check_inputs_stand(work)
  for _, path in ipairs(check.sorted_keys(work.findings.inputs)) do
    if inputs.hash(path) ~= work.findings.inputs[path].sha256 then inputs.fail_changed(path) end
  end
end

---All three files are made beside the journal before any replaces an old one, and the lock goes last.
---@param work StudyWork
---@param journal Journal
local function publish(work, journal)
  local plan, staged = work.script.plan, journal.folder .. journal.name .. "."
  local all = results.gather(plan, work.findings.outcomes)
  check_inputs_stand(work)
  local blocks, printed, problem = report.capture(plan, all)
  for _, input in ipairs(inputs.take()) do
    work.findings.inputs[input.path] = work.findings.inputs[input.path] or input
  end
  local lock = locks.new(work.script, work.host, work.findings.inputs, all)
  local page = require "study.page"(work.script, lock, blocks)
  require("data.delimited.write").write(staged .. "results.csv", results.table(all))
  require "data.save"(staged .. "report.html", function(file) return file:write(page) end)
  locks.write(staged .. "lock.json", lock)
  for _, name in ipairs { "results.csv", "report.html", "lock.json" } do
    journal:confirm(os.rename(staged .. name, work.out .. "/" .. name))
  end
  io.stdout:write(printed):flush()
  note(("wrote results.csv, report.html and lock.json in %s"):format(work.shown))
  local troubles = {}
  troubles[1] = all.failures[1] and ("%d of %d runs failed"):format(#all.failures, plan.count)
  troubles[#troubles + 1] = problem and "the report failed: " .. problem
  if troubles[1] then error(table.concat(troubles, ", and "), 0) end
  journal:prune()
end

---@param work StudyWork
---@return integer runs that have no outcome
local function outstanding(work)
  local count = 0
  for index = 1, work.script.plan.count do
    count = count + (work.findings.outcomes[index] and 0 or 1)
  end
  return count
end

local commands = {}

---A rank that is not the last succeeds even if runs of its own failed: mpirun would end the others.
---@param work StudyWork
function commands.study(work)
  local launch = work.launch
  locks.check_not_newer(work.out .. "/lock.json")
  local journal = Journal.open(work.out, work.script.fingerprint, launch.name)
  local changed = journal:read(work.findings)
  local runs, share = runs_to_do(work)
  local who = launch.size > 1 and ("rank %d of %d: "):format(launch.rank, launch.size) or ""
  if changed and runs[1] then note(("%s%s has changed, so earlier results are stale"):format(who, changed)) end
  if #runs < share then note(("%s%d of %d runs are already done"):format(who, share - #runs, share)) end
  if runs[1] then
    work.journal = journal
    journal:begin(work.loaded)
    Pool.run(work, runs)
    journal:finish()
    if launch.size > 1 then journal:read(work.findings) end
  elseif launch.rank > 0 then
    return
  end
  local left = outstanding(work)
  if left > 0 then return note(("%sits share is done; %d runs are left to the other ranks"):format(who, left)) end
  local claim <close> = journal:claim()
  if claim then return publish(work, journal) end
  if launch.size == 1 then check.fail("another process is writing %s; the same command resumes", work.shown) end
end

---@param work StudyWork
function commands.verify(work)
  local plan, path = work.script.plan, work.shown .. "/lock.json"
  local old, runs = locks.read(work.out .. "/lock.json"), {}
  for index = 1, plan.count do
    runs[index] = index
  end
  Pool.run(work, runs)
  local new = locks.new(work.script, work.host, work.findings.inputs, results.gather(plan, work.findings.outcomes))
  local differences = require "study.compare"(old, new, plan)
  if not differences[1] then
    return print(
      ("verified: %s and %s agree with %s"):format(counted(plan.count, "run"), counted(#old.inputs, "input"), path)
    )
  end
  print(table.concat(differences, "\n"))
  for _, name in ipairs(check.sorted_keys(new.versions)) do
    local was, now = old.versions[name], new.versions[name]
    if was ~= now then note(("the lock's %s is %s, and here it is %s"):format(name, was, now)) end
  end
  check.fail("not verified: %s from %s", counted(#differences, "difference"), path)
end

---@param request StudyCommand
---@param host Host
return function(request, host) commands[request.verb](prepare(request, host)) end
