-- Hands runs to jobs as they come free, and collects the outcomes. A job that dies costs only the run it was doing.
local check = require "base.check"
local clock = require("base.native").clock
local inputs = require "study.inputs"
local native = require "study.native"
local progress = require "base.progress"
local records = require "study.records"
local report = require "study.report"

-- A job is sent about this many seconds of runs at once, so that quick ones do not wait for the parent.
local BATCH_SECONDS, LARGEST_BATCH = 0.01, 64
local WAIT_MILLISECONDS = 1000

---What is known of a study so far.
---@class Findings
---@field outcomes table<integer, RunOutcome>
---@field inputs table<string, StudyInput> by path

---@class StudyJob
---@field process integer
---@field channel integer
---@field queue integer[] sent and not yet answered
---@field rest string bytes of a record that is not yet whole
---@field ready? boolean
---@field batch integer how many runs it was last sent
---@field sent_at number

---@class Pool
---@field script StudyScript
---@field verb string
---@field findings Findings
---@field journal? Journal
---@field waiting integer[] the next run last
---@field left integer runs without an outcome
---@field width integer the most jobs
---@field jobs table<integer, StudyJob> by channel
local Pool = require "base.class"()

---A job has the study's threads from its start, since OpenBLAS may fix their number as it loads. It has nothing else
---that would change that number, or bind every job to the same cores.
---@param threads integer
---@return string[] changes
local function job_environment(threads)
  return {
    "OMP_NUM_THREADS=" .. threads,
    "OMP_DYNAMIC",
    "OMP_THREAD_LIMIT",
    "OMP_MAX_ACTIVE_LEVELS",
    "OPENBLAS_NUM_THREADS",
    "OPENBLAS_DEFAULT_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "GOMP_CPU_AFFINITY",
    "KMP_AFFINITY",
  }
end

function Pool:start_job()
  local environment = job_environment(self.script.plan.threads)
  local process, channel = native.start(environment, self.verb, "--job", "./" .. self.script.name)
  if not process then check.fail("cannot start a job: %s; try fewer --jobs", channel) end
  self.jobs[channel] = { process = process, channel = channel, queue = {}, rest = "", batch = 0, sent_at = 0 }
end

---@param job StudyJob
---@param at_once? boolean
---@return string how it ended
function Pool:stop_job(job, at_once)
  self.jobs[job.channel] = nil
  return native.stop(job.process, job.channel, at_once)
end

function Pool:__close()
  for _, job in pairs(self.jobs) do
    self:stop_job(job, self.left > 0)
  end
end

---@param job StudyJob one that is idle
function Pool:feed(job)
  local affordable = job.batch * BATCH_SECONDS / math.max(clock() - job.sent_at, 1e-9)
  local fair = #self.waiting / (2 * self.width)
  job.batch = math.max(1, math.floor(math.min(affordable, fair, 2 * job.batch, LARGEST_BATCH)))
  for k = 1, job.batch do
    job.queue[k] = table.remove(self.waiting)
  end
  job.sent_at = clock()
  native.send(job.channel, records.encode { "run", table.unpack(job.queue) })
end

---Adds a file that was read to the findings, where it must not have another hash.
---@param findings Findings
---@param input StudyInput
function Pool.add_input(findings, input)
  local known = findings.inputs[input.path]
  if known and known.sha256 ~= input.sha256 then inputs.fail_changed(input.path) end
  if not known or input.role > known.role then findings.inputs[input.path] = input end
end

---@param job StudyJob
---@param record any[]
---@param encoded string
function Pool:accept(job, record, encoded)
  local kind = record[1]
  if kind == "broken" then error(record[2], 0) end
  if kind == "ready" then
    job.ready = record[2] == self.script.fingerprint
      or check.fail(
        "%s gave another study when it was loaded again: it was edited just now, or its seed or cases vary",
        self.script.name
      )
    return
  end
  if kind == "input" then Pool.add_input(self.findings, records.input(record)) end
  if self.journal then self.journal:add(encoded) end
  if kind == "input" then return end
  local index, outcome = records.outcome(record)
  table.remove(job.queue, 1)
  self.findings.outcomes[index], self.left = outcome, self.left - 1
  if type(outcome) == "string" then report.failure(self.script.plan, index, outcome) end
end

---@param job StudyJob one whose channel has closed
function Pool:bury(job)
  local how, queue = self:stop_job(job), job.queue
  if not job.ready then check.fail("a job %s while it was loading %s", how, self.script.name) end
  if queue[1] then
    local failure = { "failure", queue[1], "its process " .. how }
    self:accept(job, failure, records.encode(failure))
  end
  table.move(queue, 1, #queue, #self.waiting + 1, self.waiting)
  if self.waiting[1] then self:start_job() end
end

function Pool:step()
  local channels = {}
  for channel, job in pairs(self.jobs) do
    if job.ready and not job.queue[1] and self.waiting[1] then self:feed(job) end
    channels[#channels + 1] = channel
  end
  for _, channel in ipairs(native.wait(channels, WAIT_MILLISECONDS)) do
    local job, bytes = self.jobs[channel], native.receive(channel)
    if bytes then
      job.rest = records.decode(job.rest .. bytes, function(record, encoded) self:accept(job, record, encoded) end)
    else
      self:bury(job)
    end
  end
  if self.journal then self.journal:flush() end
end

---Does the runs, and adds what they find.
---@param work { script: StudyScript, verb: string, jobs: integer, findings: Findings, journal?: Journal }
---@param indices integer[]
function Pool.run(work, indices)
  local task <close> = progress.start(work.verb)
  local pool <close> = setmetatable({
    script = work.script,
    verb = work.verb,
    findings = work.findings,
    journal = work.journal,
    waiting = {},
    left = #indices,
    width = math.min(work.jobs, #indices),
    jobs = {},
  }, Pool)
  for k, index in ipairs(indices) do
    pool.waiting[#indices + 1 - k] = index
  end
  for _ = 1, pool.width do
    pool:start_job()
  end
  while pool.left > 0 do
    task:advance(#indices - pool.left, #indices)
    pool:step()
  end
end

return Pool
