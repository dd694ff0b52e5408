-- Reads delimited text into a table. The layout is found in Lua from the first and last lines; the rows between
-- them are read in C.
local Source = require "data.delimited.source"
local check = require "base.check"
local find_dialect = require "data.delimited.dialect"
local find_header = require "data.delimited.header"
local footer = require "data.delimited.footer"
local input = require "data.input"
local meaning = require "data.delimited.meaning"
local native = require "data.native"
local refuse_foreign = require "data.delimited.foreign"
local several = require "data.delimited.several"
local show = require "data.show"
local tables = require "data.table"
local texts = require "data.texts"

local reader = {}

local OPTIONS = { "separator", "decimal", "header", "skip", "missing", "dates", "encoding", "table", "sheet" }
local PLACES = native.cell.PLACES
local COLLECTOR_PAUSE = setmetatable({}, { __close = function() collectgarbage "restart" end })

---Sorts the marks of a missing value into words, which match a cell's text, and numbers, which match its value.
---@param missing any
---@return string[], number[]
local function check_missing(missing)
  local words, numbers = {}, {}
  for key, mark in pairs(type(missing) == "table" and missing or { missing }) do
    if type(key) ~= "number" or (type(mark) ~= "string" and type(mark) ~= "number") then
      check.fail("data.read: missing must be a list of numbers and strings")
    end
    if type(mark) == "string" then words[#words + 1] = mark end
    numbers[#numbers + 1] = type(mark) == "string" and Source.value_of(mark) or tonumber(mark)
  end
  return words, numbers
end

---@param given? table
---@return table
function reader.options(given)
  given = check.options("data.read", given, OPTIONS)
  local function choice(name, pattern, wanted)
    local value = given[name]
    if value ~= nil and not (type(value) == "string" and value:find(pattern)) then
      check.fail("data.read: %s must be %s, not %s", name, wanted, check.describe(value))
    end
    return value
  end
  local options = {
    sheet = given.sheet,
    separator = choice("separator", "^[\t !#-*,/:-@\\^_`|~]$", 'one character such as ",", ";", "\\t" or " "'),
    decimal = choice("decimal", "^[.,]$", '"." or ","'),
    dates = choice("dates", meaning.ORDERS[given.dates] and "" or "^dmy$", '"dmy", "mdy" or "ymd"'),
    encoding = choice("encoding", "^[%w_.:-]+$", 'a name such as "latin1" or "utf-16"'),
    skip = given.skip ~= nil and check.integer("data.read", "skip", given.skip, 0) or nil,
    table = given.table ~= nil and check.integer("data.read", "table", given.table, 1) or nil,
  }
  if given.header ~= nil then options.header = check.boolean("data.read", "header", given.header, true) end
  options.missing_words, options.missing_numbers = check_missing(given.missing)
  return options
end

---@class Body
---@field columns Column[]
---@field kinds integer[]
---@field outcome table
---@field footer Footer

---Reads the rows from an offset to the footer, and raises for a faulty one.
---@param source Source
---@param start integer
---@param ending Footer
---@param readings table<integer, integer>
---@return Body
local function read_rows(source, start, ending, readings)
  local text = source.text
  local order = meaning.ORDERS[source.options.dates]
  local columns, kinds, outcome = text:read(source.dialect, start, ending.stop, readings, order)
  if outcome.is_unclosed then source:fail("a quote in the row at %s is never closed", source:cite(outcome.reached)) end
  if outcome.is_ragged then source:fail_ragged(outcome.reached) end
  if outcome.reached > ending.stop then -- what looked like a footer lies within quotes
    return read_rows(source, start, { stop = text:size() }, readings)
  end
  for _, value in ipairs(source.options.missing_numbers) do
    for j, column in ipairs(columns) do
      if readings[j] ~= PLACES then native.blank_out(column, value) end
    end
  end
  return { columns = columns, kinds = kinds, outcome = outcome, footer = ending }
end

---The readings of the columns that their first cell shows to be text.
---@param source Source
---@param start integer
---@param first_row string[]
---@return table<integer, integer>
local function first_readings(source, start, first_row)
  local readings, record = {}, source.text:survey(source.dialect, start, 1)[1]
  for j in (record and record.start == start and record.shape or ""):gmatch "()[tk]" do
    local kind = native.read_cell(first_row[j] or "", meaning.ORDERS[source.options.dates])
    if kind == native.cell.TEXT and j <= source.dialect.width then readings[j] = PLACES end
  end
  return readings
end

---Reads the rows, and reads them again if they show that the first reading was the wrong one.
---@param source Source
---@param start integer
---@param keep_summary? boolean
---@return Body, Meaning[]
local function read_body(source, start, keep_summary)
  local first_row = source.text:fields(source.dialect, start)
  local readings, is_right = first_readings(source, start, first_row), true
  local body = read_rows(source, start, footer.find(source, start, keep_summary), readings)
  local meanings = meaning.decide(source, body, first_row)
  for j, column in ipairs(meanings) do
    local reading = column.culprits and PLACES or column.reading
    is_right = is_right and reading == readings[j]
    readings[j] = reading
  end
  if not is_right then body = read_rows(source, start, body.footer, readings) end
  local summary = body.footer.summary
  if summary and not footer.sums_up(source, summary, body.columns, readings) then
    source:remark("%s is read as data, since it is not the sum of the rows above", source:cite(summary.start))
    return read_body(source, start, true)
  end
  return body, meanings
end

---The strings of a column that is not numbers.
---@param source Source
---@param start integer
---@param places Array
---@param name string
---@param column Meaning
---@return string[]
local function text_column(source, start, places, name, column)
  local path, dialect = source.path, source.dialect
  local _ <close> = collectgarbage "isrunning" and COLLECTOR_PAUSE
  collectgarbage "stop" -- none of the new strings is garbage
  return texts.column(source.text:collect(dialect, start, places), function(cells)
    local row = native.find_cell(cells, dialect, column.culprits)
    local culprit = "one of its cells in the file"
    if row then culprit = ('"%s" in row %d'):format(show.excerpt(cells[row], 60), row) end
    return ("%s: column '%s' cannot be used as numbers: %s %s"):format(path, name, culprit, column.reason)
  end)
end

---The first and last column worth keeping: those at the edges with neither a name nor any content are not.
---@param names string[]
---@param kinds integer[]
---@return integer, integer
local function used_columns(names, kinds)
  local function is_void(j) return (names[j] or "") == "" and kinds[j] & ~native.cell.EMPTY == 0 end
  local first, last = 1, #kinds
  while last > first and is_void(last) do
    last = last - 1
  end
  while first < last and is_void(first) do
    first = first + 1
  end
  return first, last
end

---@param source Source
---@param header Header
---@param body Body
local function note_layout(source, header, body)
  source:pass_over("a preamble", source.start, header.from or header.start)
  source:pass_over("units or remarks", header.to or header.start, header.start)
  for _, entry in ipairs { { body.outcome.comments, "comment" }, { body.outcome.empty_rows, "empty row" } } do
    local number, what = entry[1], entry[2]
    if number > 0 then table.insert(source.passed, ("%d %s%s"):format(number, what, number > 1 and "s" or "")) end
  end
  source:pass_over("a footer", body.footer.stop, source.text:size())
  local marked = body.outcome.marked_rows
  if marked > 0 then source:remark("lines that start like comments but have the shape of rows are rows: %d", marked) end
  if body.outcome.rows == 0 then source:remark "the file has names but no rows" end
end

---@param source Source
---@return DataTable
---@return boolean has_signs of other tables
local function read_table(source)
  local records = find_dialect(source)
  local header = find_header(source, records)
  local body, meanings = read_body(source, header.start)
  local given, names = header.names or {}, {}
  local first, last = used_columns(given, body.kinds)
  for j = first, last do
    names[j] = (given[j] or "") ~= "" and given[j] or "V" .. j - first + 1
    if meanings[j].culprits then
      body.columns[j] = text_column(source, header.start, body.columns[j] --[[@as Array]], names[j], meanings[j])
    else
      if meanings[j].is_dates then native.mark_dates(body.columns[j]) end
      local remark = meanings[j].remark or meaning.serial_dates(names[j], body.columns[j])
      if remark then source:remark("column '%s' %s", names[j], remark) end
    end
  end
  note_layout(source, header, body)
  local hint = not header.names and " (no line of names was found; see the options `header` and `skip`)" or nil
  local d = tables.new(table.move(names, first, last, 1, {}), table.move(body.columns, first, last, 1, {}), hint)
  return d, several.has_signs(source, records, header, body)
end

---Other tables are looked for only if reading the file as one meets an obstacle, since that takes a pass of its own.
---@param source Source
---@return DataTable
function reader.read_source(source)
  local wanted = source.options.table
  if wanted then several.pick(source, wanted) end
  local is_read, result, has_signs = pcall(read_table, source)
  if source.numeric and not wanted and (has_signs or not is_read) then several.refuse(source) end
  if not is_read then error(result, 0) end
  source:report()
  return result
end

---For the text of a file, which might be in another format.
---@param source Source
---@return DataTable
function reader.read_text(source)
  if source.options.sheet ~= nil then
    source:fail "only a workbook has sheets; for one of several tables, give `table`"
  end
  refuse_foreign(source)
  return reader.read_source(source)
end

---@param path string
---@param options table checked ones
---@return table text to be closed
function reader.load(path, options)
  local file <close> = input.file(path)
  return native.load_text(file, path, options.encoding)
end

---@param path string
---@param given? table
---@return DataTable
function reader.read(path, given)
  local options = reader.options(given)
  local text <close> = reader.load(path, options)
  return reader.read_text(Source.new(path, text, options))
end

return reader
