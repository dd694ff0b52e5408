-- Decides what each column means from the kinds of cell in it: numbers under one decimal mark, dates in one
-- order, or text. A column that could be read in two ways stays text, and says why when it is used as numbers.
local check = require "base.check"
local native = require "data.native"

local cell = native.cell
local DATES = cell.DATE | cell.DMY | cell.MDY | cell.DMY_OR_MDY
local NUMBERS = cell.VALUES & ~DATES & ~cell.CLOCK

local meaning = {}

---How cells are read under each order of a date's parts.
meaning.ORDERS = { dmy = 0, mdy = cell.MONTH_FIRST, ymd = cell.YEAR_FIRST }

---@class Meaning
---@field reading? integer how to settle the cells that have two readings
---@field is_dates? boolean
---@field culprits? integer for text: the kinds of cell to blame
---@field reason? string what is wrong with them
---@field remark? string what was assumed

---The one of two choices that a set of kinds shows, if it shows only one.
---@param kinds integer
---@param first integer
---@param second integer
---@return integer?
local function shown(kinds, first, second)
  local both = kinds & (first | second)
  return (both == first or both == second) and both or nil
end

---@param kinds integer
---@param in_file integer the kinds in all the columns without text
---@param source Source
---@return Meaning
local function of_numbers(kinds, in_file, source)
  local given = ({ ["."] = cell.POINT, [","] = cell.COMMA })[source.options.decimal]
  local mark = given or shown(kinds, cell.POINT, cell.COMMA)
  local against = kinds & (cell.POINT | cell.COMMA) & ~(mark or cell.POINT)
  if against ~= 0 then
    local other = given and "the option `decimal` says" or "other rows have"
    return { culprits = against, reason = ("has another decimal mark than %s"):format(other) }
  end
  local unclear, remark = kinds & (cell.POINT_OR_GROUP | cell.COMMA_OR_GROUP), nil
  if unclear == 0 then return {} end
  local separator = source.dialect.separator
  mark = mark or shown(in_file, cell.POINT, cell.COMMA)
  if not mark and (unclear == cell.POINT_OR_GROUP or unclear == cell.COMMA_OR_GROUP and separator == ";") then
    mark = unclear == cell.POINT_OR_GROUP and cell.POINT or cell.COMMA
    remark = separator == ";" and "is read with %s as the decimal mark; if it groups thousands, give `decimal`" or nil
  end
  local is_guess = not given and mark == cell.POINT and source.options.has_stored_numbers
  if not mark or is_guess and unclear & cell.COMMA_OR_GROUP ~= 0 then
    local reason = 'could have a decimal comma or a thousands separator; give { decimal = "," } or { decimal = "." }'
    return { culprits = cell.COMMA_OR_GROUP, reason = reason }
  end
  local groups = unclear & (mark == cell.POINT and cell.COMMA_OR_GROUP or cell.POINT_OR_GROUP) ~= 0
  if groups and not given and kinds & mark == 0 then
    remark = "is read with thousands separators, since other columns have %s as the decimal mark"
  end
  return {
    reading = groups and (mark == cell.POINT and cell.COMMA_GROUPS or cell.POINT_GROUPS) or nil,
    remark = remark and remark:format(mark == cell.POINT and "a point" or "a comma"),
  }
end

---@param kinds integer
---@param in_file integer
---@param source Source
---@return Meaning
local function of_dates(kinds, in_file, source)
  local given = ({ dmy = cell.DMY, mdy = cell.MDY })[source.options.dates]
  local order = given or shown(kinds, cell.DMY, cell.MDY)
  local against = kinds & (cell.DMY | cell.MDY) & ~(order or cell.DMY)
  if against ~= 0 then
    local other = given and "the option `dates` says" or "other dates have"
    return { culprits = against, reason = ("has its day and month in another order than %s"):format(other) }
  end
  if kinds & cell.DMY_OR_MDY == 0 then return { is_dates = true } end
  order = order or shown(in_file, cell.DMY, cell.MDY)
  if order then return { is_dates = true, reading = order == cell.MDY and not given and cell.MONTH_FIRST or nil } end
  local reason = 'could have the day or the month first; give { dates = "dmy" }, "mdy" or "ymd"'
  return { culprits = cell.DMY_OR_MDY, reason = reason }
end

---@param kinds integer
---@param in_file integer
---@param source Source
---@return Meaning
local function of_column(kinds, in_file, source)
  if kinds & cell.TEXT ~= 0 then
    local hint = kinds & cell.VALUES ~= 0 and "; mend it, or list it in the option `missing`" or ""
    return { culprits = cell.TEXT, reason = (kinds & DATES ~= 0 and "is no valid date" or "is text") .. hint }
  end
  if kinds & NUMBERS ~= 0 and kinds & (DATES | cell.CLOCK) ~= 0 then
    return { culprits = NUMBERS, reason = "is a number, while other rows hold dates or times" }
  end
  if kinds & DATES ~= 0 and kinds & cell.CLOCK ~= 0 then
    return { culprits = cell.CLOCK, reason = "is a time of day, while other rows hold dates" }
  end
  return (kinds & DATES ~= 0 and of_dates or of_numbers)(kinds, in_file, source)
end

---Whether dates such as 21/03/04, 21/03/05 step mostly by one year, as days do if their year is taken for the day.
---@param first string the text of one of them
---@param seconds Array
---@return boolean
local function could_be_year_first(first, seconds)
  if #seconds < 2 or not first:find "^%d%d%p%d%d?%p%d%d%f[%D]" then return false end
  local days = native.abs(native.diff(seconds)) / 86400
  local function steps_above(limit)
    local sum, present = native.sum_present(native.sign(days - limit))
    return (sum + present) / 2
  end
  return steps_above(363.5) - steps_above(367.5) > steps_above(0.999) / 2
end

---@param source Source
---@param body Body
---@param first_row string[]
---@return Meaning[]
function meaning.decide(source, body, first_row)
  local kinds, in_file, meanings = body.kinds, 0, {}
  for _, set in ipairs(kinds) do
    if set & cell.TEXT == 0 then in_file = in_file | set end
  end
  for j, set in ipairs(kinds) do
    meanings[j] = of_column(set, in_file, source)
    if
      meanings[j].is_dates
      and not source.options.dates
      and could_be_year_first(first_row[j] or "", body.columns[j])
    then
      meanings[j] = { culprits = DATES, reason = 'could have the year first; give { dates = "ymd" }, "dmy" or "mdy"' }
    end
  end
  return meanings
end

---A remark for a column that is named for dates, and holds a spreadsheet's day numbers of 1970 to 2099.
---@param name string
---@param v Array
---@return string?
function meaning.serial_dates(name, v)
  name = name:lower()
  if not (name:find "%f[%a]date" or name == "day") or not (v:min() >= 25569 and v:max() < 73051) then return nil end
  return "is read as numbers; if they are a spreadsheet's dates, (v - 25569) * data.day gives seconds since 1970"
end

---data.date(text [, order]) -> seconds since 1970 UTC
---@param text string
---@param order? "dmy"|"mdy"|"ymd"
---@return number
function meaning.date(text, order)
  if type(text) ~= "string" then check.fail("data.date: a date as text expected, got %s", check.describe(text)) end
  if order ~= nil and not meaning.ORDERS[order] then
    check.fail('data.date: the order must be "dmy", "mdy" or "ymd", not %s', check.describe(order))
  end
  local kind, seconds = native.read_cell(text, meaning.ORDERS[order])
  if kind & DATES == 0 or kind == ({ dmy = cell.MDY, mdy = cell.DMY })[order] then
    check.fail('data.date: "%s" is no valid date; write it as in "2001-05-01" or "2001-05-01 13:30"', text)
  end
  if kind == cell.DMY_OR_MDY and (not order or order == "ymd") then
    check.fail('data.date: "%s" could have the day or the month first; add "dmy" or "mdy" as a second argument', text)
  end
  return seconds
end

return meaning
