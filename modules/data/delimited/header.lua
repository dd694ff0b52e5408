-- Finds where a file's rows begin, and the names of its columns. It starts from the first row that is plainly
-- data and looks upwards, so that whatever could be data stays in the table.
local Source = require "data.delimited.source"

local count = Source.count

---@class Header
---@field start integer the offset of the rows
---@field names? string[]
---@field from? integer the offset of the line of names
---@field to? integer

---The values and the texts that a record has in the columns of values, and whether a text comes first.
---@param source Source
---@param record Record
---@return integer, integer, boolean
local function in_numeric_columns(source, record)
  local letters = {}
  for j, numeric in ipairs(source.numeric) do
    if numeric then letters[#letters + 1] = record.shape:sub(j, j) end
  end
  local shape = table.concat(letters)
  return count(shape, "v"), count(shape, "tk"), shape:find "^[em]*[tk]" ~= nil
end

---@param source Source
---@param record Record
---@return boolean
local function could_be_names(source, record)
  local values, texts, text_first = in_numeric_columns(source, record)
  return source:fits(record) and text_first and texts > values
end

---Nothing but numbers is data, whatever its width.
---@param record Record
---@return boolean
local function is_bare_data(record) return record.shape:find "^[em]*v[vem]*$" ~= nil end

---The first row that has only values where values belong, and is no `key, value` line of a preamble.
---@param source Source
---@param records Record[]
---@return integer?
local function find_anchor(source, records)
  local fallback
  for i, record in ipairs(records) do
    if record.shape:find "v" and source:fits(record) then
      local values, texts = in_numeric_columns(source, record)
      if values > 0 and texts == 0 and not record.shape:find "^k" and not record.shape:find "^tve+$" then return i end
      if not could_be_names(source, record) then fallback = fallback or i end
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
  if source:fits(record) then return shape:find "[vm]" ~= nil or not source.numeric[1] end
  return source.dialect.separator ~= " " and shape:find "v" ~= nil and (not source.numeric[1] or shape:find "^v" ~= nil)
end

---@param cells string[]
---@return integer filled, boolean distinct
local function describe(cells)
  local seen, filled, distinct = {}, 0, true
  for _, cell in ipairs(cells) do
    if cell ~= "" then filled, distinct, seen[cell] = filled + 1, distinct and not seen[cell], true end
  end
  return filled, distinct
end

---@param cells string[]
---@return boolean
local function is_rule(cells) return not table.concat(cells):find "[^-=_:+ ]" end

---@param source Source
---@param cells string[]
---@return boolean
local function are_units(source, cells)
  local is_unit, balance = require "data.delimited.units", 0
  for j, cell in ipairs(cells) do
    if cell ~= "" and (source.numeric[j] or #cell > 1) then balance = balance + (is_unit(cell) and 1 or -1) end
  end
  return balance > 0 or balance == 0 and source.numeric[1]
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
  local filled, distinct = describe(cells)
  if are_units(source, cells) or filled < describe(above) and source.numeric[1] then return "units" end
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

---Names split at spaces may have split too often: `Time (s)`, or `Air temperature` in aligned columns.
---@param source Source
---@param from integer
---@return string[]?
local function spaced_names(source, from)
  local line = source.text:sub(from, source.text:skip(from, 1)):gsub("[\r\n]", "")
  local marked = line:gsub("%f[ ] +([([])", "\0%1")
  for _, text in ipairs { marked, (line:gsub("%f[ \t] %f[^ \t]", "\0")) } do
    local names = {}
    for name in text:gmatch "[^ \t]+" do names[#names + 1] = name:gsub("%z", " "):match "^ *(.*)" end
    if #names == source.dialect.width and not line:find "[:=]" then return names end
  end
end

---The names on the line at an offset, if they are text and as many as the columns.
---@param source Source
---@param from integer
---@return string[]?
local function loose_names(source, from)
  local dialect = source.dialect
  local names = source.text:fields(dialect, from) ---@type string[]?
  if #names < dialect.least_width or #names > dialect.width then
    names = dialect.separator:find "[ \t]" and spaced_names(source, from) or nil
  end
  if not names or is_rule(names) or names[1]:find "[:=]$" or #names == 1 and names[1]:find " " then return nil end
  for _, name in ipairs(names) do
    if Source.value_of(name) then return nil end
  end
  return names
end

---Names in one of the last comments above the rows, as NumPy and gnuplot have them.
---@param source Source
---@param start integer
---@return Header?
local function commented_names(source, start)
  local found ---@type Header?
  for back = 1, 3 do
    local from = math.max(source.text:skip(start, -back), source.start)
    local mark = from < start and source:line(from):match "^%s*[#%%]+ *"
    if not mark then break end
    local names = loose_names(source, from + #mark)
    if names and (not found or are_units(source, found.names) and not are_units(source, names)) then
      found = { start = start, names = names, from = from, to = source.text:skip(from, 1) }
    end
  end
  return found
end

---R leaves out the name of its column of row names. Those are text, or quoted, or 1, 2, 3, ...
---@param source Source
---@param records Record[]
---@param first integer
---@return boolean
local function has_row_names(source, records, first)
  if not source.numeric[1] or source:line(records[first].start):find '^"' then return true end
  if source.dialect.separator == "," then return false end
  for i = first, math.min(first + 4, #records) do
    if source:fields(records[i])[1] ~= tostring(i - first + 1) then return false end
  end
  return true
end

---@param record Record
---@param names string[]
---@param start integer
---@return Header
local function header_at(record, names, start)
  return { start = start, names = names, from = record.start, to = record.stop }
end

---The line just above the rows, if it is meant as their names although it has too few or too many.
---@param source Source
---@param records Record[]
---@param first integer
---@return Header?
local function uneven_names(source, records, first)
  local record, start, dialect = records[first - 1], records[first].start, source.dialect
  if not record or record.shape:find "[vk]" or records[first].after_gap then return nil end
  local cells = source:fields(record)
  if #cells == dialect.width - 1 and (#cells > 1 or record.is_quoted) and has_row_names(source, records, first) then
    table.insert(cells, 1, "")
    return header_at(record, cells, start)
  end
  local names = loose_names(source, record.start)
  if names then return header_at(record, names, start) end
  if (dialect.separator ~= " " or record.is_quoted) and describe(cells) > 1 then
    source:fail("%s has %d names, but %s has %d fields; mend the file, or give `skip` if the first is a title",
      source:cite(record.start), #cells, source:cite(start), #records[first].shape)
  end
end

---Names can be numbers: quoted ones above bare ones, years, or pandas' 0, 1, 2 after an empty corner.
---@param source Source
---@param record Record
---@param below? Record
---@return boolean
local function are_numeric_names(source, record, below)
  if record.is_quoted and below and not below.is_quoted then return true end
  if not record.shape:find "^[te]+vv+$" then return false end
  local cells, from = source:fields(record), record.shape:find "v"
  local base = tonumber(cells[from]) or -1
  for j = from, #cells do
    if cells[j] ~= ("%.0f"):format(base + j - from) then return false end
  end
  return base >= 1800 and base <= 2200 or base == 0 and record.shape:find "^ev" ~= nil
end

---@param source Source
---@param records Record[]
---@param first integer
---@return Header
local function first_row_as_names(source, records, first)
  return header_at(records[first], source:fields(records[first]), records[first].stop)
end

---For rows from records[first] on that have no plain line of names above them.
---@param source Source
---@param records Record[]
---@param first integer
---@return Header
local function other_header(source, records, first)
  local record = records[first]
  if source:fits(record) and are_numeric_names(source, record, records[first + 1]) then
    return first_row_as_names(source, records, first)
  end
  local header = commented_names(source, record.start) or uneven_names(source, records, first)
  if header then return header end
  if source.options.header then return first_row_as_names(source, records, first) end
  if record.shape:find "[tk]" then
    source:remark("%s is read as data; if it holds the names, give { header = true }", source:cite(record.start))
  end
  return { start = record.start }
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
  if row > last then row = first end
  local are_dashes = records[row].shape:find "^e*m[me]*$" and is_rule(source:fields(records[row]))
  if are_dashes and source.dialect.width > 1 then -- the units of pure numbers
    row = row + 1
  elseif are_dashes then
    source:remark("%s is read as a missing value, not as a unit", source:cite(records[row].start))
  end
  return header_at(records[names], source:fields(records[names]), records[row].start)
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
    elseif source.dialect.separator == " " then
      break
    end
  end
  return has_none and { start = records[first].start } or other_header(source, records, first)
end

---For a table of text alone, or of names alone.
---@param source Source
---@param records Record[]
---@return Header
local function header_of_text(source, records)
  local first, has_names = first_that_fits(source, records), source.options.header
  if has_names == nil then has_names = records[first].shape:find "[tk]" end
  return has_names and first_row_as_names(source, records, first) or { start = records[first].start }
end

---@param source Source
---@param records Record[] the first ones
---@return Header
return function(source, records)
  local anchor = find_anchor(source, records)
  local header = anchor and header_above(source, records, anchor) or header_of_text(source, records)
  for _, record in ipairs(records) do
    if record.start >= (header.from or header.start) then break end
    if is_bare_data(record) and count(record.shape, "v") > 1 then source:fail_ragged(record.start) end
  end
  return header
end
