-- Round places along an axis, and their texts. Each function gives at most about `count` of them from low to high.
local ticks = {}

---@alias Tick { at: number, text?: string } one without a text is minor

local DAY, YEAR = 86400, 31556952
local RAISED = { ["-"] = "⁻" }
for digit = 0, 9 do
  RAISED[tostring(digit)] =
    utf8.char(utf8.codepoint("⁰¹²³⁴⁵⁶⁷⁸⁹", utf8.offset("⁰¹²³⁴⁵⁶⁷⁸⁹", digit + 1)))
end

---The least of 1, 2 and 5 times a power of ten that is no less than `least`.
---@param least number
---@return number
function ticks.round_step(least)
  local power = 10 ^ math.floor(math.log(least, 10))
  local ratio = least / power * (1 - 1e-9)
  return power * (ratio <= 1 and 1 or ratio <= 2 and 2 or ratio <= 5 and 5 or 10)
end

---A number as a book would print it, from C's way.
---@param text string
---@return string
function ticks.typeset(text)
  local digits, exponent = text:match "^(-?[%d.]+)e([-+]%d+)$"
  if digits then text = (digits .. "×10"):gsub("^(-?)1×", "%1") .. tostring(tonumber(exponent)):gsub(".", RAISED) end
  return (text:gsub("^-", "−"))
end

---@param low number
---@param high number
---@param count integer
---@param whole? boolean
---@return Tick[]
function ticks.linear(low, high, count, whole)
  local step = ticks.round_step(math.max((high / 2 - low / 2) / count * 2, whole and 1 or 0))
  local last = math.floor(math.log(step, 10) + 1e-9)
  local first = math.floor(math.log(math.max(-low, high), 10))
  local plain = first < 7 and first >= -4 or first >= 7 and last < 3
  local format = plain and ("%%.%df"):format(math.max(-last, 0)) or ("%%.%de"):format(math.max(first - last, 0))
  local list = {}
  for k = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    list[#list + 1] = { at = k * step, text = k == 0 and "0" or format:format(k * step) }
  end
  return list
end

---@param low number
---@param high number
---@param count integer
---@return Tick[]
function ticks.log(low, high, count)
  local first, last = math.log(low, 10), math.log(high, 10)
  if last - first < 1 then return ticks.linear(low, high, count) end
  local stride, list = math.ceil((last - first) / count), {}
  local dense, plain = 3 * (last - first) <= count + 1, first > -4 and last < 5
  for power = math.floor(first), math.floor(last) do
    for digit = 1, last - first < 8 and 9 or 1 do
      local at = digit * 10.0 ^ power
      local named = digit == 1 and power % stride == 0 or dense and (digit == 2 or digit == 5)
      if at >= low and at <= high and (named or stride < 6) then
        list[#list + 1] = { at = at, text = named and (plain and "%g" or "%.0e"):format(at) or nil }
      end
    end
  end
  return list
end

---@param low number
---@param high number
---@param months integer between ticks
---@param cyclic? boolean
---@return Tick[]
local function by_months(low, high, months, cyclic)
  local from, list = os.date("!*t", math.floor(low)), {}
  for month = (12 * from.year + from.month - 1) // months * months, 12 * 9999 + 11, months do
    local at = month >= 12 and require("data.api").data.date(("%04d-%02d-01"):format(month // 12, month % 12 + 1))
    if at and at > high then break end
    if at and at >= low then
      list[#list + 1] = { at = at, text = os.date(months >= 12 and "!%Y" or cyclic and "!%b" or "!%b %Y", at // 1) }
    end
  end
  return list
end

local SECONDS = { 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200 }
table.move({ DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY }, 1, 5, #SECONDS + 1, SECONDS)

---@param low number
---@param high number
---@param step integer
---@param cyclic? boolean
---@return Tick[]
local function by_seconds(low, high, step, cyclic)
  local list, day = {}, nil
  for at = math.ceil(low / step) * step, high, step do
    local date = os.date(cyclic and "!%a" or "!%Y-%m-%d", at)
    local time = step < DAY and os.date(step < 60 and "!%H:%M:%S" or "!%H:%M", at)
    if time and date ~= day and not cyclic then time = time .. "\n" .. date end
    list[#list + 1] = { at = at, text = time or date }
    day = date
  end
  return list
end

---Seconds since 1970 as dates. A cyclic axis is one period, so that its year or day means nothing.
---@param low number
---@param high number
---@param count integer
---@param cyclic? boolean
---@return Tick[]
function ticks.dates(low, high, count, cyclic)
  if low < -1969 * YEAR or high > 8029 * YEAR or high - low < 2 then return ticks.linear(low, high, count) end
  local least = (high - low) / count
  for _, step in ipairs(SECONDS) do
    if step >= least then return by_seconds(low, high, step, cyclic) end
  end
  for _, months in ipairs { 1, 2, 3, 6 } do
    if months * YEAR / 12 >= least then return by_months(low, high, months, cyclic) end
  end
  return by_months(low, high, 12 * math.floor(ticks.round_step(math.max(least / YEAR, 1)) + 0.5), cyclic)
end

return ticks
