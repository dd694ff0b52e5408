-- Finds where a file's rows begin, and the names of its columns. It starts from the first row that is plainly
-- data and looks upwards, so that whatever could be data stays in the table.
local Source = require "data.delimited.source"
local naming = require "data.delimited.names"

local count, describe, is_rule = Source.count, naming.describe, naming.is_rule

---@class Header
---@field start integer the offset of the rows
---@field names? string[]
---@field from? integer the offset of the line of names
---@field to? integer

---@param source Source
---@param record Record
---@return boolean
local function could_be_names(source, record)
  local values, texts, text_first = source:in_numeric_columns(record)
  return source:fits(record) and text_first and texts > values
end

---The first plain row, or else the first with a value that cannot be names.
---@param source Source
---@param records Record[]
---@return integer?
local function find_anchor(source, records)
  local fallback
  for i, record in ipairs(records) do
    if source:is_plain_row(record) then return i end
    if record.shape:find "v" and source:fits(record) and not could_be_names(source, record) then
      fallback = fallback or i
    end
  end
  return fallback
end

---Whether a line above the anchor, and below any names, belongs to the table. It may prove to be ragged.
---@param source Source
---@param record Record
---@return boolean
local function is_row(source, record)
  local shape = record.shape
  if not shape:find "[tk]" or shape:find "^v[^tk]" and count(shape, "v") > count(shape, "tk") then return true end
  if shape:find "^t*k" then return false end
  if shape:find "^vv" and #shape > source.dialect.width then return true end
  if source:fits(record) then return shape:find "[vm]" ~= nil or not source.numeric[1] end
  return source.dialect.separator ~= " " and shape:find "v" ~= nil and (not source.numeric[1] or shape:find "^v" ~= nil)
end

---A title, a rule, a `key: value` line or a row of group names, rather than the names of the columns below.
---@param above string[]
---@param cells string[]
---@return boolean
local function is_heading(above, cells)
  if is_rule(above) or above[1]:find "[:=]$" or #above == 1 and above[1]:find "[ :=`]" then return true end
  local above_filled, above_distinct = describe(above)
  local filled, distinct = describe(cells)
  local has_empty_corner = above[1] == "" and above_filled > 1
  return above_filled + (has_empty_corner and 1 or 0) < filled or distinct and not above_distinct
end

---What a line of text is, given that the one above could be the names: "names", "units" or "data".
---@param source Source
---@param above string[]
---@param record Record
---@param lines integer how many such lines there are
---@return string
local function role_below(source, above, record, lines)
  local cells = source:fields(record)
  if is_rule(cells) then return "units" end
  if is_heading(above, cells) then return "names" end
  if not could_be_names(source, record) then return "data" end
  for j in record.shape:gmatch "()[vm]" do
    if cells[j] ~= "1" and not cells[j]:find "^%-+$" then return "data" end -- those two can be units
  end
  local filled, distinct = describe(cells)
  if naming.are_units(source, cells) or filled < describe(above) and source.numeric[1] then return "units" end
  if not distinct then return "data" end
  local numeric = 0
  for _, is_numeric in ipairs(source.numeric) do numeric = numeric + (is_numeric and 1 or 0) end
  if numeric > 1 and (numeric >= source.dialect.least_width or lines <= 3) then return "names" end
  source:remark("%s is read as data; if it holds names or units, remove it or give `skip`", source:cite(record.start))
  return "data"
end

---Among the lines of text that end at records[last], finds the names, and the first line after them and any units.
---@param source Source
---@param records Record[]
---@param last integer
---@return integer names, integer first_row
local function sort_out_text(source, records, last)
  local function is_text(record)
    if record.is_quoted and record.shape == "m" then return false end -- an empty row of a single column
    return source:fits(record) and not record.shape:find "v" or could_be_names(source, record)
  end
  local names = last
  while names > 1 and not records[names].after_gap and is_text(records[names - 1]) do names = names - 1 end
  local lines, has_units = last - names + 1, false
  for i = names + 1, last do
    local role = role_below(source, source:fields(records[names]), records[i], lines)
    if role == "data" then return names, i end
    if role == "names" and not has_units then names = i end
    has_units = has_units or role == "units"
  end
  return names, last + 1
end

---@param source Source
---@param records Record[]
---@return integer
local function first_that_fits(source, records)
  for i, record in ipairs(records) do
    if source:fits(record) and count(record.shape, "^e") * 2 > source.dialect.least_width then return i end
  end
  return 1
end

---A lone text padded to the table's width, or a key with its value.
---@param source Source
---@param record Record
---@return boolean
local function is_title(source, record)
  if source.dialect.least_width > 1 and record.shape:find "^te*$" then return true end
  return record.shape:find "^k[tv]?e*$" ~= nil and not record.is_quoted
end

---Text straight after a row with values is a faulty row, not the names.
---@param source Source
---@param records Record[]
---@param i integer
---@return boolean
local function follows_row(source, records, i)
  local above = records[i - 1]
  if not above or records[i].after_gap or not source:fits(above) or not above.shape:find "v" then return false end
  return not could_be_names(source, above) and not above.shape:find "^t*k" and not above.shape:find "^tve*$"
end

---The header for names at or just above records[last], and rows from records[first] on at the latest.
---@param source Source
---@param records Record[]
---@param last integer
---@param first integer
---@return Header
local function plain_header(source, records, last, first)
  local names, row = sort_out_text(source, records, last)
  while row > last and row < first and not (source:fits(records[row]) and records[row].shape:find "[vm]") do
    row = row + 1
  end
  local are_dashes = records[row].shape:find "^e*m[me]*$" and is_rule(source:fields(records[row]))
  if are_dashes and source.dialect.width > 1 then -- the units of pure numbers
    row = row + 1
  elseif are_dashes then
    source:remark("%s is read as a missing value, not as a unit", source:cite(records[row].start))
  end
  local header = naming.header_at(records[names], source:fields(records[names]), records[row].start)
  return names + 1 == row and naming.comment_above_units(source, header) or header
end

---@param source Source
---@param records Record[]
---@param anchor integer
---@return Header
local function header_above(source, records, anchor)
  local first, has_none = anchor, source.options.header == false
  for i = anchor - 1, 1, -1 do
    local record = records[i]
    if could_be_names(source, record) and not is_title(source, record) then
      if not has_none and not follows_row(source, records, i) then return plain_header(source, records, i, first) end
      first = i
    elseif is_row(source, record) and not (is_title(source, record) and records[i + 1].after_gap) then
      first = i
    elseif source.dialect.separator == " " and (not record.shape:find "v" or record.shape:find "^t*k") then
      break -- above prose, any line of the right number of words would pass for names
    end
  end
  return has_none and { start = records[first].start } or naming.other_header(source, records, first)
end

---For a table of text alone, or of names alone.
---@param source Source
---@param records Record[]
---@return Header
local function header_of_text(source, records)
  local first, has_names = first_that_fits(source, records), source.options.header
  if has_names == nil then has_names = records[first].shape:find "[tk]" end
  return has_names and naming.first_row_as_names(source, records, first) or { start = records[first].start }
end

---Raises if a line that would be passed over may be a ragged row.
---@param source Source
---@param records Record[]
---@param header Header
local function refuse_stray_rows(source, records, header)
  for _, record in ipairs(records) do
    if record.start >= header.start then return end
    local shape, is_below_names = record.shape, header.to and record.start >= header.to
    local is_ragged = is_below_names and shape:find "v" and not shape:find "^t*k" and not source:fits(record)
    if is_ragged or record.start ~= header.from and shape:find "^[em]*v[em]*v[vem]*$" then
      source:fail_ragged(record.start)
    end
  end
end

---Below the names, a line like `% fat,3` is a row if the others start with labels too.
---@param source Source
---@param header Header
local function admit_marked_rows(source, header)
  local dialect = source.dialect
  dialect.has_labels = not source.numeric[1] and not dialect.is_all_text and dialect.separator ~= " "
  local first = header.to and source.text:survey(dialect, header.to, 1)[1]
  if first and source:line(first.start):find "^[#%%] " and first.shape:find "v" then header.start = first.start end
end

---@param source Source
---@param records Record[] the first ones
---@return Header
return function(source, records)
  local header = naming.listed_names(source)
  if header then return header end
  local anchor = find_anchor(source, records)
  header = anchor and header_above(source, records, anchor) or header_of_text(source, records)
  refuse_stray_rows(source, records, header)
  admit_marked_rows(source, header)
  return header
end
