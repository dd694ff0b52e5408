-- What a study tells its user: failures as they happen, and what `report` prints and plots.
local check = require "base.check"
local explain = require "help.explain"
local native = require "study.native"
local note = require "base.note"
local results = require "study.results"
local tables = require "data.table"

local report = {}

---One of the four.
---@class ReportBlock
---@field text? string
---@field table? TableContents
---@field svg? string
---@field error? string

---@param plan StudyPlan
---@param index integer
---@param message string
function report.failure(plan, index, message) note(("%s: %s"):format(plan:describe(index), message), "failed") end

---Calls the study's `report`, or else prints the summary.
---@param plan StudyPlan
---@param all Results
function report.call(plan, all)
  local summary = results.summary(plan, all)
  math.randomseed(plan.seed)
  if plan.report then return plan.report(results.table(all), summary) end
  print(summary)
end

---@generic T
---@param done? T
---@param why? string
---@return T
local function confirm(done, why)
  return done or check.fail("cannot keep the report's text in a temporary file: %s; the same command resumes", why)
end

---Calls `report` with standard output going to a file, and marks where in it each figure and table belongs.
---@param plan StudyPlan
---@param all Results
---@param file file*
---@return { from: integer, to: integer, block: ReportBlock }[] marks each block, and the text that it replaces
local function record(plan, all, file)
  local marks, saved, plain_print = {}, confirm(native.divert(io.stdout, file)), rawget(_G, "print")
  local _ <close> = setmetatable({}, {
    __close = function()
      native.revert(io.stdout, saved)
      rawset(_G, "print", plain_print)
    end,
  })
  local function position() return confirm(io.stdout:flush()) and confirm(file:seek "end") end
  local function mark(block, from) marks[#marks + 1] = { from = from or position(), to = position(), block = block } end
  rawset(_G, "print", function(...)
    local from = select("#", ...) == 1 and tables.contents(...) and position()
    plain_print(...)
    if from then mark({ table = tables.contents(tables.except(..., {})) }, from) end
  end)
  local function figure(svg) mark { svg = svg } end
  local ok, problem = xpcall(require("plot.output").collecting, explain, figure, report.call, plan, all)
  native.poll()
  mark { error = not ok and tostring(problem) or nil }
  return marks
end

---@param plan StudyPlan
---@param all Results
---@return ReportBlock[] blocks
---@return string printed
---@return string? problem what `report` raised
function report.capture(plan, all)
  local file <close> = confirm(io.tmpfile())
  local marks, blocks, at = record(plan, all, file), {}, 0
  local printed = confirm(file:seek "set") and confirm(file:read "a")
  for _, mark in ipairs(marks) do
    local text = printed:sub(at + 1, mark.from)
    if text:find "%S" then blocks[#blocks + 1] = { text = text } end
    blocks[#blocks + 1], at = next(mark.block) and mark.block or nil, mark.to
  end
  return blocks, printed, marks[#marks].block.error
end

---Text that is valid UTF-8 and has no control character but tabs and line breaks.
---@param text string
---@return string
function report.clean(text)
  local parts, at = {}, 1
  while true do
    local _, bad = utf8.len(text, at)
    parts[#parts + 1] = text:sub(at, bad and bad - 1)
    if not bad then break end
    at = bad + 1
  end
  return (table.concat(parts, "\u{FFFD}"):gsub("[\0-\8\11\12\14-\31\127]", "\u{FFFD}"))
end

return report
