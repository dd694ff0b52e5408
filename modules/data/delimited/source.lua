-- A delimited file while it is being read: its text, its options, and what there is to say about it.
local check = require "base.check"
local native = require "data.native"
local note = require "base.note"

---One row or other line with content. Its shape has a letter for each field: v a value (number or date),
---m a missing value, e empty, k a key (text that ends in a colon or an equals sign), t other text.
---@class Record
---@field shape string
---@field start integer offset
---@field stop integer
---@field after_gap boolean an empty line comes before it
---@field is_quoted boolean all its fields are

---@class Dialect
---@field separator string " " for runs of spaces and tabs, "" for a single column
---@field missing string[]
---@field width? integer
---@field least_width? integer
---@field is_all_text? boolean
---@field has_labels? boolean

---@class Source
---@field path string
---@field text table the native text
---@field options table
---@field start integer the offset after a byte-order mark and the lines to skip
---@field dialect Dialect
---@field numeric boolean[] whether each column holds mostly values, as far as the first rows show
---@field passed string[] what was passed over
---@field remarks string[]
local Source = {}
Source.__index = Source

---@param path string
---@param text table
---@param options table
---@return Source
function Source.new(path, text, options)
  local marked = text:size() > 3 and text:sub(0, 3) == "\u{FEFF}"
  local start = text:skip(marked and 3 or 0, options.skip or 0)
  return setmetatable({ path = path, text = text, options = options, start = start, passed = {}, remarks = {} }, Source)
end

---@param format string
---@param ... any
function Source:fail(format, ...) check.fail("%s: " .. format, self.path, ...) end

---@param format string
---@param ... any
function Source:remark(format, ...) self.remarks[#self.remarks + 1] = format:format(...) end

---The line at an offset, or as much of it as anyone needs to see.
---@param offset integer
---@return string
function Source:line(offset)
  return self.text:sub(offset, math.min(offset + 400, self.text:size())):match "^[^\r\n]*"
end

---`line 3 ("its text")`, for a message.
---@param offset integer
---@return string
function Source:cite(offset)
  local excerpt = require("data.show").excerpt(self:line(offset):match "^%s*(.-)%s*$", 48)
  return ('line %d ("%s")'):format(self.text:line_number(offset), excerpt)
end

---Records that the lines between two offsets are no part of the table.
---@param what string
---@param from integer
---@param to integer
function Source:pass_over(what, from, to)
  from = self.text:skip_empty(from)
  if to <= from then return end
  local last = self.text:line_number(to) - 1
  local more = last > self.text:line_number(from) and (" to line %d"):format(last) or ""
  self.passed[#self.passed + 1] = ("%s at %s%s"):format(what, self:cite(from), more)
end

function Source:report()
  if #self.passed > 0 then note(("%s: passed over %s"):format(self.path, table.concat(self.passed, "; "))) end
  for _, remark in ipairs(self.remarks) do note(("%s: %s"):format(self.path, remark)) end
end

---@param record Record
---@return string[]
function Source:fields(record) return self.text:fields(self.dialect, record.start) end

---Whether the record has the table's fields, give or take empty ones at its end.
---@param record Record
---@return boolean
function Source:fits(record)
  local shape = record.shape
  return #shape >= self.dialect.least_width and not shape:find("[^e]", self.dialect.width + 1)
end

---The values and the texts that a record has in the columns of values, and whether a text comes first.
---@param record Record
---@return integer, integer, boolean
function Source:in_numeric_columns(record)
  local letters = {}
  for j, numeric in ipairs(self.numeric) do
    if numeric then letters[#letters + 1] = record.shape:sub(j, j) end
  end
  local shape = table.concat(letters)
  return Source.count(shape, "v"), Source.count(shape, "tk"), shape:find "^[em]*[tk]" ~= nil
end

---Whether the record has only values where values belong, and is no `key, value` line of a preamble.
---@param record Record
---@return boolean
function Source:is_plain_row(record)
  if not self:fits(record) or record.shape:find "^k" or record.shape:find "^tve+$" then return false end
  local values, texts = self:in_numeric_columns(record)
  return values > 0 and texts == 0
end

---Raises for a row with the wrong number of fields.
---@param offset integer
function Source:fail_ragged(offset)
  local dialect = self.dialect
  local count = #self.text:fields(dialect, offset)
  local hint = "mend the line, or give `skip` or `separator`"
  if count > dialect.width and dialect.separator == "," then hint = "a comma within a cell needs quotes; " .. hint end
  self:fail("%s has %d field%s, but the table has %d columns; %s", self:cite(offset), count, count == 1 and "" or "s",
    dialect.width, hint)
end

---How many fields of a shape are among the letters.
---@param shape string
---@param letters string
---@return integer
function Source.count(shape, letters) return select(2, shape:gsub("[" .. letters .. "]", "")) end

---@param text string
---@param reading? integer
---@return number? value if it is a number or a date
function Source.value_of(text, reading)
  local kind, value = native.read_cell(text, reading)
  return kind & native.cell.VALUES ~= 0 and value or nil
end

return Source
