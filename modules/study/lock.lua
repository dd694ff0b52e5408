-- lock.json: what a study read and what it found. docs/studies.md gives the format. Every later release must read
-- every earlier format.
local Plan = require "study.plan"
local check = require "base.check"
local clean = require("study.report").clean
local is_array = require("data.native").is_array
local json = require "data.json"
local native = require "study.native"

local lock = {}

local KIND, FORMAT = "batten study lock", 1
local NOT_FINITE = { NaN = 0 / 0, Inf = math.huge, ["-Inf"] = -math.huge }

---@class Lock: Results
---@field title string
---@field seed number
---@field trials number
---@field threads number
---@field versions table<string, string>
---@field inputs StudyInput[] the script, then modules, then data, each by path

---@param script StudyScript
---@param host Host
---@param read table<string, StudyInput>
---@param all Results
---@return Lock
function lock.new(script, host, read, all)
  local list, plan = {}, script.plan
  for _, input in pairs(read) do
    list[#list + 1] = { path = input.path, role = input.role, sha256 = input.sha256, bytes = math.floor(input.bytes) }
  end
  table.sort(list, function(a, b) return a.role > b.role or a.role == b.role and a.path < b.path end)
  return {
    title = plan.title or clean(script.name),
    seed = plan.seed,
    trials = plan.trials,
    threads = plan.threads,
    versions = {
      batten = host.version,
      lua = host.lua,
      blas = host.blas:match "^%S* ?%S*",
      blas_core = host.blas_core,
      vector_unit = require("base.native").vector_unit(),
    },
    inputs = list,
    columns = all.columns,
    failures = all.failures,
  }
end

---@param path string
---@param value Lock
function lock.write(path, value)
  local document = native.remember(value)
  document.kind, document.format, document.columns, document.failures = KIND, FORMAT, {}, value.failures[1] and {}
  for k, column in ipairs(value.columns) do
    local values = {}
    for row, x in ipairs(column.values) do
      values[row] = column.type == "number" and x - x ~= 0 and Plan.text(x) or x
    end
    document.columns[k] = { name = column.name, role = column.role, type = column.type, values = values }
  end
  for k, failure in ipairs(value.failures) do
    document.failures[k] = { row = failure.row, message = clean(failure.message) }
  end
  require "data.save"(path, function(file) return json.write(file, document, true) end)
end

---@param path string
---@return any? document nil if there is none
---@return string? problem
local function parse(path)
  local file <close>, why = io.open(path, "rb")
  if not file then return nil, why end
  local document, problem = json.read(file:read "a" or "")
  if type(document) ~= "table" or document.kind ~= KIND then
    return nil, ("%s is not the lock of a study%s"):format(path, problem and ": " .. problem or "")
  elseif type(document.format) == "number" and document.format > FORMAT then
    check.fail(
      "%s has format %s, and this release of Batten reads up to %d; upgrade Batten",
      path,
      check.describe(document.format),
      FORMAT
    )
  end
  return document
end

---Raises if a later release wrote the lock, which is then not ours to replace.
---@param path string
function lock.check_not_newer(path) parse(path) end

---@param list any
---@param fields table<string, string> the type of each
---@return boolean
local function is_list_of(list, fields)
  if type(list) ~= "table" or not list[1] then return false end
  for _, item in ipairs(list) do
    for name, wanted in pairs(fields) do
      if type(item) ~= "table" or type(item[name]) ~= wanted then return false end
    end
  end
  return true
end

---Makes the column's values a list.
---@param column table
---@return boolean sound
local function read_values(column)
  local values = is_array(column.values) and column.values:totable() or column.values
  if type(values) ~= "table" or column.type ~= "number" and column.type ~= "text" then return false end
  for row, value in ipairs(values) do
    values[row] = column.type == "number" and NOT_FINITE[value] or value
    if type(values[row]) ~= (column.type == "number" and "number" or "string") then return false end
  end
  column.values = values
  return true
end

---@param path string
---@return Lock
function lock.read(path)
  local document, problem = parse(path)
  if not document then check.fail("%s; `batten study` writes the lock, and --out names its folder", problem) end
  local function need(sound, field)
    if not sound then check.fail("%s is damaged: '%s' is missing or wrong", path, field) end
  end
  need(document.format == FORMAT, "format")
  for _, field in ipairs { "seed", "trials", "threads" } do
    need(type(document[field]) == "number", field)
  end
  need(type(document.versions) == "table", "versions")
  need(is_list_of(document.inputs, { path = "string", role = "string", sha256 = "string" }), "inputs")
  need(is_list_of(document.columns, { name = "string", role = "string" }), "columns")
  need(document.failures == nil or is_list_of(document.failures, { row = "number" }), "failures")
  local trials = 0
  for _, column in ipairs(document.columns) do
    need(read_values(column) and #column.values == #document.columns[1].values, column.name)
    trials = trials + (column.role == "trial" and column.type == "number" and 1 or 0)
  end
  need(trials == 1, "trial")
  document.failures = document.failures or {}
  return document
end

return lock
