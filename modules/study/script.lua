-- Loads a study's script, in the same way in every process, and receives its call of study{}.
local Plan = require "study.plan"
local check = require "base.check"
local inputs = require "study.inputs"
local native = require "study.native"
local sha256 = require("data.json").sha256

local script = {}

---@class StudyScript
---@field name string of the file, without its folder
---@field source string
---@field plan StudyPlan
---@field fingerprint string equal for two loads whose runs agree if their inputs do

---@type boolean, StudyPlan?
local loading, declared = false, nil

---study{}
---@param declaration any
function script.declare(declaration)
  local plan = Plan.new(declaration)
  if not loading then return require "study.preview"(plan) end
  if declared then check.fail "study: a script holds one study; put this one in a file of its own" end
  declared = plan
end

---Numbers, then text, then false and true. Keys of other types have no order that lasts, and come last.
local RANK = { number = 1, string = 2, boolean = 3 }

local function precedes(a, b)
  local left, right = RANK[type(a)] or 4, RANK[type(b)] or 4
  if left ~= right then return left < right end
  return left < 3 and a < b or left == 3 and b and not a
end

---`pairs` in sorted order. Lua's own order differs from one process to the next.
local function sorted_pairs(t)
  if type(t) ~= "table" or rawget(debug.getmetatable(t) or {}, "__pairs") then return pairs(t) end
  local keys, at, in_order = {}, 0, true
  for key in next, t do
    keys[#keys + 1] = key
    in_order = in_order and key == #keys
  end
  if not in_order then table.sort(keys, precedes) end
  return function()
    repeat
      at = at + 1
    until keys[at] == nil or rawget(t, keys[at]) ~= nil
    return keys[at], rawget(t, keys[at])
  end,
    t,
    nil
end

---@param name string
---@param path string as the user gave it
---@return string
local function read(name, path)
  local file <close>, source, why = io.open(name, "rb"), nil, "there is no such file, or it is not readable"
  if file then
    source, why = file:read "a"
  end
  return source or check.fail("cannot read %s: %s", path, why)
end

---Runs the script in its own folder, which stays the current one, and on one thread.
---@param path string
---@param host Host
---@param spare boolean see inputs.watch
---@return StudyScript
function script.load(path, host, spare)
  local folder, name = path:match "^(.-)([^/]*)$"
  local home, why = native.enter(folder .. ".")
  if not home then check.fail("cannot read %s: %s", path, why:match "[^:]*$":sub(2)) end
  inputs.watch(home, spare)
  inputs.note(name, "script")
  local source = read(name, path)
  local chunk, problem = load(source:gsub("^\u{FEFF}", ""):gsub("^#", "--"), "@" .. name, "t")
  if not chunk then error(problem, 0) end
  package.path = "./?.lua;./?/init.lua;" .. package.path
  rawset(_G, "pairs", sorted_pairs)
  rawset(_G, "arg", { [0] = name })
  native.threads(1)
  math.randomseed(0)
  loading = true
  chunk()
  if not declared then check.fail("%s holds no study: it must call study{ run = ... }", path) end
  local plan = declared --[[@as StudyPlan]]
  local fingerprint = sha256 { host.version, "\0", host.blas:match "^%S* ?%S*", "\0", plan:identity(), "\0", source }
  return { name = name, source = source, plan = plan, fingerprint = fingerprint:sub(1, 32) }
end

return script
