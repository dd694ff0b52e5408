-- The finished runs of a study, in DIR/.journal/. Each process appends records to a file of its own, named
-- FINGERPRINT-UNIQUE, so no two ever write to one. A result holds as long as every input before it in its file does.
local Pool = require "study.pool"
local check = require "base.check"
local clock = require("base.native").clock
local inputs = require "study.inputs"
local native = require "study.native"
local records = require "study.records"

local SYNC_SECONDS = 1

---@class Journal
---@field folder string
---@field fingerprint string
---@field launch string
---@field name string of this process's file
---@field file? file*
---@field unwritten string[]
---@field synced_at number
---@field unsynced? boolean
---@field useful table<string, true> the files that gave an outcome
local Journal = require "base.class"()

---@param out string the study's folder of output, absolute
---@param fingerprint string
---@param launch string the same for the ranks that work together
---@return Journal
function Journal.open(out, fingerprint, launch)
  local folder = out .. "/.journal/"
  for slash in folder:gmatch "[^/]()/" do
    local made, why = native.make_folder(folder:sub(1, slash - 1))
    if not made then check.fail("cannot make the folder %s; name another with --out", why) end
  end
  local name = ("%s-%016x"):format(fingerprint, native.unique())
  return setmetatable({
    folder = folder,
    fingerprint = fingerprint,
    launch = launch,
    name = name,
    unwritten = {},
    synced_at = -math.huge,
    useful = { [name] = true },
  }, Journal)
end

---@generic T
---@param done? T
---@param why? string
---@return T
function Journal:confirm(done, why)
  return done
    or check.fail(
      "cannot write in %s: %s; the runs saved so far are kept, and the same command resumes",
      self.folder,
      why
    )
end

---Starts this process's file.
---@param read StudyInput[] what loading the script read
function Journal:begin(read)
  self.file = self:confirm(io.open(self.folder .. self.name, "ab"))
  self:add(records.encode { "launch", self.launch } .. records.of_inputs(read))
  self:flush()
end

---@param encoded string
function Journal:add(encoded) self.unwritten[#self.unwritten + 1] = encoded end

---Gives the system what was added, which then outlives this process. The disk gets it within a second or so.
---@param at_once? boolean
function Journal:flush(at_once)
  if self.unwritten[1] then
    self:confirm(self.file:write(table.concat(self.unwritten)))
    self:confirm(self.file:flush())
    self.unwritten, self.unsynced = {}, true
  end
  if self.unsynced and (at_once or clock() - self.synced_at >= SYNC_SECONDS) then
    self:confirm(native.sync(self.file))
    self.synced_at, self.unsynced = clock(), false
  end
end

---Closing is what shows a file to the other machines of a network file system.
function Journal:finish()
  self:flush(true)
  self:confirm(self.file:close())
end

---@param name string
---@param findings Findings
---@return string? changed the input that made some of its results stale
function Journal:read_file(name, findings)
  local file <close> = io.open(self.folder .. name, "rb")
  local launch, changed, read = nil, nil, {}
  records.decode(file and file:read "a" or "", function(record)
    if changed then return end
    if record[1] == "launch" then
      launch = record[2]
    elseif record[1] == "input" then
      read[#read + 1] = records.input(record)
      if inputs.hash(record[2]) ~= read[#read].sha256 then changed = record[2] end
    elseif record[1] == "result" or launch == self.launch then
      local index, outcome = records.outcome(record)
      if type(findings.outcomes[index]) ~= "table" then
        findings.outcomes[index], self.useful[name] = outcome, true
      end
      for _, input in ipairs(read) do
        Pool.add_input(findings, input)
      end
      read = {}
    end
  end)
  return changed
end

---@return string[]
function Journal:names()
  local names = {}
  for _, name in ipairs(native.list(self.folder)) do
    names[#names + 1] = name:match "^%x+%-%x+$"
  end
  table.sort(names)
  return names
end

---Adds the results that still hold, and the failures of this launch: those of earlier ones are to be tried again.
---@param findings Findings
---@return string? changed what made other results stale
function Journal:read(findings)
  local input, other
  for _, name in ipairs(self:names()) do
    if name:match "^%x+" == self.fingerprint then
      input = self:read_file(name, findings) or input
    else
      other = "the script or Batten"
    end
  end
  return input or other
end

---The right to write the study's files, until it is closed. There is none while another process has it.
---@return file*?
function Journal:claim()
  local file = self:confirm(io.open(self.folder .. "writer", "ab"))
  if native.claim(file) then return file end
  file:close()
end

---Removes stale results, and what a killed writer left.
function Journal:prune()
  for _, name in ipairs(native.list(self.folder)) do
    local ours = name:find "^%x+%-%x+" or name:find "^%.batten%-.*%.tmp$"
    if ours and not self.useful[name] then os.remove(self.folder .. name) end
  end
end

return Journal
