-- Finds where a file's rows end. Lines at the end are a footer only if they cannot be rows.
local Source = require "data.delimited.source"
local native = require "data.native"

local count = Source.count

local LONGEST_FOOTER = 200 -- lines
local SUMMARIES = {}
for word in ("total totals subtotal sum mean average avg summe gesamt totaal totale somme suma"):gmatch "%a+" do
  SUMMARIES[word] = true
end

local footer = {}

---The first cell that is not empty, and its column.
---@param source Source
---@param record Record
---@return string, integer
local function label_of(source, record)
  local j = record.shape:find "[^e]" or 1
  return source:fields(record)[j], j
end

---@param source Source
---@param record Record
---@return boolean
local function is_summary(source, record)
  if not record.shape:find "^e*[tk].*v" then return false end
  return SUMMARIES[label_of(source, record):lower():gsub("^grand ", ""):match "^(%a+) ?:?$"] == true
end

---@param source Source
---@param record Record
---@return boolean
local function fills_text_column(source, record)
  for j in record.shape:gmatch "()[^e]" do
    if not source.numeric[j] then return true end
  end
  return false
end

---@param source Source
---@param record Record
---@param after_gap boolean whether an empty line parts it from the last row with a value
---@return boolean
local function cannot_be_row(source, record, after_gap)
  local shape, fits = record.shape, source:fits(record)
  if not shape:find "^e*[tk]" then return false end
  local label, j = label_of(source, record)
  if label:find "^[-+]?[.,]?%d%S*$" then return false end -- a mistyped number
  if source.dialect.is_all_text then return after_gap and not fits end
  local is_prose, misplaced = label:find "[ :=`]" ~= nil, source.numeric[j]
  if shape:find "v" then
    local stands_apart = not fits or is_prose and after_gap
    local is_key = shape:find(fits and "^t*kve*$" or "^t*k") ~= nil
    return misplaced and (is_key or stands_apart and count(shape, "tk") >= count(shape, "v"))
  end
  if source.dialect.width == 1 then return is_prose or after_gap end
  if misplaced and j == 1 and not (fits and fills_text_column(source, record)) then return true end
  return not fits and (is_prose or after_gap) or after_gap and count(shape, "^e") == 1
end

---@class Footer
---@field stop integer the offset where the rows end
---@field summary? Record a row of totals that begins it, if its label could also be a row's

---@param source Source
---@param start integer the offset of the rows
---@param keep_summary? boolean
---@return Footer
function footer.find(source, start, keep_summary)
  local text = source.text
  local function tail(lines)
    return text:survey(source.dialect, math.max(start, text:skip(text:size(), -lines)), math.maxinteger)
  end
  local records = tail(2)
  if #records < 2 or records[#records].shape:find "^[em]*[tk]" then records = tail(LONGEST_FOOTER) end
  local gaps, found = {}, { stop = text:size() }
  for i, record in ipairs(records) do
    gaps[i] = record.after_gap or i > 1 and gaps[i - 1] and not records[i - 1].shape:find "v"
  end
  for i = #records, 1, -1 do
    local record = records[i]
    found.stop = record.stop
    if record.start == start or i == 1 then break end
    if not keep_summary and is_summary(source, record) then
      found.summary = not source.numeric[select(2, label_of(source, record))] and record or nil
    elseif not cannot_be_row(source, record, gaps[i]) then
      break
    end
  end
  return found
end

---Whether a number in the record is the sum or the mean of its column, to three digits.
---@param source Source
---@param record Record
---@param columns Array[]
---@param readings table<integer, integer>
---@return boolean
function footer.sums_up(source, record, columns, readings)
  for j, cell in ipairs(source:fields(record)) do
    local value = columns[j] and Source.value_of(cell, readings[j])
    if value then
      local sum, present = native.sum_present(columns[j])
      local miss = math.min(math.abs(sum - value), math.abs(sum / present - value))
      if present > 1 and miss <= 5e-3 * math.abs(value) then return true end
    end
  end
  return false
end

return footer
