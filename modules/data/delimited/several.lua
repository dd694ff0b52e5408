-- Finds the tables of a file that has several. A new one begins where a heading interrupts the rows.
local Source = require "data.delimited.source"
local find_dialect = require "data.delimited.dialect"
local naming = require "data.delimited.names"
local native = require "data.native"

local count = Source.count

local several = {}

---What stands above the first table's rows.
---@class Heading
---@field words table<string, true> the first word of each line, after any comment mark
---@field names? string the first line that could be names
---@field is_commented boolean whether it has comments and no such line

---@param line string
---@return string
local function first_word(line) return line:match "^[%s%p]*([%a\x80-\xFF]*)" end

---@param source Source
---@param record Record
---@return boolean
local function is_data(source, record)
  local shape = record.shape
  return source:is_plain_row(record) or shape:find "^[em]*v.*v" ~= nil and count(shape, "v") > count(shape, "tk")
end

---@param source Source
---@param records Record[] those above the first row of data
---@param stop integer the offset of that row
---@return Heading
local function heading_of(source, records, stop)
  local heading = { words = {}, is_commented = false }
  for i = #records, 1, -1 do
    local record = records[i]
    if record.stop == stop and record.shape:find "v" and source:fits(record) then
      stop = record.start -- a faulty row
    end
    if not record.shape:find "[vk]" and count(record.shape, "t") >= math.min(2, source.dialect.width) then
      heading.names = source:fits(record) and source:line(record.start) or heading.names
    end
  end
  for line in source.text:sub(source.start, stop):gmatch "[^\r\n]+" do
    heading.words[first_word(line)] = true
    heading.is_commented = heading.is_commented or not heading.names and line:find "^%s*[#%%]" ~= nil
  end
  heading.words[""] = nil
  return heading
end

---Whether a record among the rows heads a table, and is not a faulty row.
---@param source Source
---@param heading Heading
---@param record Record
---@return boolean
local function is_heading(source, heading, record)
  local line, is_apart = source:line(record.start), record.after_gap and not record.shape:find "v"
  if not source:fits(record) then return is_apart or heading.words[first_word(line)] end
  if line == heading.names then return true end
  local _, distinct = naming.describe(source:fields(record))
  if not distinct or not line:find "%a" then return false end
  if source.numeric[1] then return is_apart and source.dialect.width > 1 or heading.words[first_word(line)] end
  return is_apart and select(2, source:in_numeric_columns(record)) > 1
end

---Whether the lines between two runs of rows part two tables. Comments do if they are how this file heads its tables.
---@param source Source
---@param heading Heading
---@param above Record the first row of the run above, whose `stop` is the run's
---@param records Record[] those between
---@param below Record
---@return boolean
local function are_parted(source, heading, above, records, below)
  local lines = source.text:sub(source.text:skip_empty(above.stop), below.start)
  local are_alike = #above.shape == #below.shape or source:fits(above) and source:fits(below)
  if not are_alike and lines ~= "" and not (records[1] and records[#records].shape:find "v") then return true end
  for _, record in ipairs(records) do
    if is_heading(source, heading, record) then return true end
  end
  if not heading.is_commented then return false end
  for comment in ("\n" .. lines):gmatch "[\r\n][ \t]*([#%%][^\r\n]*)" do
    if heading.words[first_word(comment)] or source.text:skip_empty(above.stop) > above.stop then return true end
  end
  return false
end

---@param source Source whose dialect is known
---@return integer[] starts the offset at which each table's heading begins
local function find_starts(source)
  local text, dialect = source.text, source.dialect
  local starts, between, heading, above = { source.start }, {}, nil, nil
  local record = not dialect.is_all_text and text:survey(dialect, source.start, 1)[1]
  while record do
    if is_data(source, record) then
      heading = heading or heading_of(source, between, record.start)
      if above and are_parted(source, heading, above, between, record) then starts[#starts + 1] = above.stop end
      record.stop = math.max(record.stop, text:run_end(dialect, record.start, #record.shape, (record.shape:find "v")))
      above = record
      between = {}
    else
      between[#between + 1] = record
    end
    record = text:survey(dialect, record.stop, 1)[1]
  end
  return starts
end

---Whether a reading as one table shows signs of others: data above its rows, or comments or text among them.
---@param source Source
---@param records Record[] the first ones
---@param header Header
---@param body Body
---@return boolean
function several.has_signs(source, records, header, body)
  for _, record in ipairs(records) do
    if record.start < (header.from or header.start) and is_data(source, record) then return true end
  end
  for j, kinds in ipairs(body.kinds) do
    if source.numeric[j] and kinds & native.cell.TEXT ~= 0 then return true end
  end
  return body.outcome.comments > 0
end

---Raises if the file has more than one table.
---@param source Source whose dialect is known
function several.refuse(source)
  local starts = find_starts(source)
  if #starts == 1 then return end
  local second = source:cite(source.text:skip_empty(starts[2]))
  source:fail("the file holds %d tables, the second from %s; pick one, as in { table = 1 }", #starts, second)
end

---Narrows the source to one of its tables.
---@param source Source
---@param k integer
function several.pick(source, k)
  find_dialect(source)
  local starts = find_starts(source)
  if k > #starts then source:fail("there is no table %d; the file holds %d", k, #starts) end
  source.start = starts[k]
  source.text:cut(starts[k + 1] or source.text:size())
end

return several
