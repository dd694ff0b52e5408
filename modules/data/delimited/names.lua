-- Judges lines of names, and finds the names of a table that has no plain line of them above its rows.
local Source = require "data.delimited.source"
local is_unit = require "data.delimited.units"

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

---How many more of the cells are units than are not.
---@param source Source
---@param cells string[]
---@return integer
local function unit_balance(source, cells)
  local balance = 0
  for j, cell in ipairs(cells) do
    if cell ~= "" and (source.numeric[j] or #cell > 1) then balance = balance + (is_unit(cell) and 1 or -1) end
  end
  return balance
end

---@param source Source
---@param cells string[]
---@return boolean
local function are_units(source, cells)
  local balance = unit_balance(source, cells)
  return balance > 0 or balance == 0 and source.numeric[1]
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

---Names in the nearest of the three comments above an offset that could hold them, as NumPy and gnuplot have them.
---@param source Source
---@param start integer
---@return Header?
local function commented_names(source, start)
  for back = 1, 3 do
    local from = math.max(source.text:skip(start, -back), source.start)
    local mark = from < start and source:line(from):match "^%s*[#%%]+ *"
    if not mark then return nil end
    local names = loose_names(source, from + #mark)
    if names then return { start = start, names = names, from = from, to = source.text:skip(from, 1) } end
  end
end

---If these names are rather the units of names in a comment above them, the header with those.
---@param source Source
---@param header Header
---@return Header?
local function comment_above_units(source, header)
  local above = are_units(source, header.names) and commented_names(source, header.from)
  if not above then return nil end
  local balance = unit_balance(source, header.names)
  local is_comment = source:line(header.from):find "^%s*[#%%]"
  if not is_comment and balance < #header.names then return nil end
  if unit_balance(source, above.names) > (balance > 0 and balance or -1) then return nil end
  above.start = header.start
  return above
end

---GSLIB and Geo-EAS files have a title, a line that starts with the number of columns, and a line for each name.
---@param source Source
---@return Header?
local function listed_names(source)
  local text, width, names = source.text, source.dialect.width, {}
  local from = text:skip(source.start, 1)
  local count, rest = source:line(from):match "^%s*(%d+)%f[%s\0]%s*([-+%d%s.eE]*)$"
  if tonumber(count) ~= width or width == 1 and rest == "" or source.dialect.is_all_text then return nil end
  local start = text:skip(from, 1)
  for j = 1, width do
    names[j] = source:line(start):match "^%s*([%a_\x80-\xFF].-)%s*$"
    local record = text:survey(source.dialect, start, 1)[1]
    if not names[j] or not record or source:fits(record) and record.shape:find "v" then return nil end
    start = text:skip(start, 1)
  end
  return { start = start, names = names, from = from, to = start }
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
  local header = commented_names(source, record.start)
  if header then return comment_above_units(source, header) or header end
  header = uneven_names(source, records, first)
  if header then return header end
  if source.options.header then return first_row_as_names(source, records, first) end
  if record.shape:find "[tk]" then
    source:remark("%s is read as data; if it holds the names, give { header = true }", source:cite(record.start))
  end
  return { start = record.start }
end

return {
  describe = describe,
  is_rule = is_rule,
  are_units = are_units,
  comment_above_units = comment_above_units,
  listed_names = listed_names,
  header_at = header_at,
  first_row_as_names = first_row_as_names,
  other_header = other_header,
}
