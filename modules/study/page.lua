-- report.html: one file that loads nothing and runs nothing.
local clean = require("study.report").clean
local inputs = require "study.inputs"
local is_array = require("data.native").is_array
local results = require "study.results"
local show = require "data.show"
local tables = require "data.table"

local MOST_ROWS, MOST_FAILURES = 2000, 200

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>%s</title>
<style>
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 sans-serif }
body { color: #1d2329; background: #fff }
h1 { margin-bottom: 0.2rem; line-height: 1.2 }
h1, p { overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dae0; font-size: 1.2rem }
.aside { margin-top: 0.2rem; color: #59636e }
pre { overflow-x: auto; padding: 0.7rem; background: #f4f6f8; font-size: 0.85rem }
pre.failure { border-left: 4px solid #b3261e; background: #fdf1f0; white-space: pre-wrap }
figure { margin: 1rem 0 }
svg { max-width: 100%%; height: auto }
.scroll { overflow: auto; max-height: 32rem; margin: 1rem 0 }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.15rem 0.7rem; text-align: left; white-space: pre }
th { position: sticky; top: 0; background: #e8ecf0 }
tr:nth-child(even) { background: #f8f9fb }
.number { text-align: right }
@media print { .scroll { max-height: none } pre { white-space: pre-wrap } }
</style>
</head>
<body>]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param text string
---@return string
local function escape(text) return (clean(text):gsub("[&<>\"']", ENTITIES)) end

---@class HtmlPage
---@field parts string[]
local Page = require "base.class"()

---Adds markup, in which each %s stands for text.
---@param markup string
---@param ... any
function Page:add(markup, ...)
  local texts = { ... }
  for k, text in ipairs(texts) do
    texts[k] = escape(tostring(text))
  end
  self.parts[#self.parts + 1] = markup:format(table.unpack(texts))
end

---@param t TableContents
function Page:table(t)
  local function row(tag, i)
    local cells = {}
    for j, column in ipairs(t.columns) do
      local numeric = is_array(column)
      local text = not i and t.names[j] or numeric and show.element(column --[[@as Array]], i) or tostring(column[i])
      cells[j] = ("<%s%s>%s</%s>"):format(tag, numeric and ' class="number"' or "", escape(text), tag)
    end
    self.parts[#self.parts + 1] = "<tr>" .. table.concat(cells) .. "</tr>"
  end
  self:add '<div class="scroll"><table>'
  row "th"
  for i = 1, math.min(t.rows, MOST_ROWS) do
    row("td", i)
  end
  self:add "</table></div>"
  if t.rows > MOST_ROWS then self:add('<p class="aside">The first %s of %s rows.</p>', MOST_ROWS, t.rows) end
end

---The figures of a page share one set of ids, so each gets a prefix.
---@param svg string
function Page:figure(svg)
  local prefix = ("%%0f%d-"):format(#self.parts)
  self.parts[#self.parts + 1] = "<figure>"
    .. svg:sub((assert(svg:find "<svg"))):gsub(
      "<[^>]*>",
      function(tag) return (tag:gsub("%sid=['\"]", prefix):gsub("href=['\"]#", prefix):gsub("url%(#", prefix)) end
    )
    .. "</figure>"
end

---@param plan StudyPlan
---@param failures { row: integer, message: string }[]
function Page:failures(plan, failures)
  self:add("<h2>Failures</h2>\n<p>%s of %s runs failed, and their results are missing.</p>", #failures, plan.count)
  for k = 1, math.min(#failures, MOST_FAILURES) do
    self:add('<pre class="failure">%s\n%s</pre>', plan:describe(failures[k].row), failures[k].message)
  end
  if #failures > MOST_FAILURES then self:add '<p class="aside">The others are in lock.json.</p>' end
end

---@param blocks ReportBlock[]
function Page:blocks(blocks)
  for _, block in ipairs(blocks) do
    if block.text then self:add("<pre>\n%s</pre>", block.text) end
    if block.table then self:table(block.table) end
    if block.svg then self:figure(block.svg) end
    if block.error then self:add('<pre class="failure">The report stopped here.\n%s</pre>', block.error) end
  end
end

---@param lock Lock
function Page:provenance(lock)
  self:add '<h2>Inputs</h2>\n<div class="scroll"><table>'
  self:add '<tr><th>file</th><th>role</th><th class="number">bytes</th><th>SHA-256</th></tr>'
  for _, input in ipairs(lock.inputs) do
    local hash = input.sha256 == inputs.ABSENT and "looked for, and not there" or input.sha256
    local markup = '<tr><td>%s</td><td>%s</td><td class="number">%s</td><td><code>%s</code></td></tr>'
    self:add(markup, input.path, input.role, input.bytes, hash)
  end
  self:add "</table></div>"
  local v = lock.versions
  self:add("<p>Batten %s, %s, %s (core %s), vector unit %s.</p>", v.batten, v.lua, v.blas, v.blas_core, v.vector_unit)
end

---@param script StudyScript
---@param lock Lock
---@param blocks ReportBlock[]
---@return string
return function(script, lock, blocks)
  local page, plan = setmetatable({ parts = {} }, Page), script.plan
  page:add(HEAD, lock.title)
  page:add("<h1>%s</h1>", lock.title)
  local cases, trials = show.counted(plan.count // plan.trials, "case"), show.counted(plan.trials, "trial")
  page:add('<p class="aside">%s, %s each, seed %s</p>', cases, trials, plan.seed)
  if plan.description then page:add("<p>%s</p>", plan.description) end
  if lock.failures[1] then page:failures(plan, lock.failures) end
  page:add("<h2>%s</h2>", plan.report and "Report" or "Means over the trials")
  page:blocks(plan.report and blocks or { { table = tables.contents(results.summary(plan, lock)) } })
  page:add '<h2>Results</h2>\n<p class="aside">To six digits; results.csv has them exactly.</p>'
  page:table(assert(tables.contents(results.table(lock))))
  page:provenance(lock)
  page:add("<h2>Script</h2>\n<p><code>batten verify %s</code> repeats the study and compares.</p>", script.name)
  page:add("<pre>\n%s</pre>\n</body>\n</html>\n", script.source)
  return table.concat(page.parts, "\n")
end
