-- Finds where a file's rows end. Lines at the end are a footer only if they cannot be rows.
local Source = require "data.delimited.source"
local native = require "data.native"

local count = Source.count

local LONGEST_FOOTER = 200 -- lines
-- A sum or a mean can be checked against its column. Other statistics are known by following one.
local STATISTICS = {}
for kind, words in pairs {
  summary = "total totals subtotal sum mean average avg summe gesamt mittelwert totaal totale somme moyenne suma",
  other = "sd std stdev stddev standarddeviation se sem rsd cv var variance median min max minimum maximum count n",
} do
  for word in words:gmatch "%a+" do
    STATISTICS[word] = kind
  end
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
---@return "summary"|"other"|nil
local function statistic_of(source, record)
  if not record.shape:find "^e*[tk].*v" then return nil end
  return STATISTICS[label_of(source, record):lower():gsub("^grand ", ""):gsub("[ .:]", "")]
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
  local in_doubt = false -- whether the lines below are a footer only if a summary comes before them
  for i = #records, 1, -1 do
    local record = records[i]
    if not in_doubt then found.stop = record.stop end
    if record.start == start or i == 1 then break end
    local statistic = not keep_summary and statistic_of(source, record)
    if statistic == "summary" then
      found.summary = not source.numeric[select(2, label_of(source, record))] and record or nil
      in_doubt = false
    elseif not cannot_be_row(source, record, gaps[i]) then
      if not statistic then break end
      in_doubt = true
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
    local value = columns[j] and readings[j] ~= native.cell.PLACES and Source.value_of(cell, readings[j])
    if value then
      local sum, present = native.sum_present(columns[j])
      local miss = math.min(math.abs(sum - value), math.abs(sum / present - value))
      if present > 1 and miss <= 5e-3 * math.abs(value) then return true end
    end
  end
  return false
end

return footer
