-- Labels that put rows into groups: numbers or names.
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local codes = require "data.codes"
local note = require "base.note"

local labels = {}

---@param who string
---@param given any
---@return Array
function labels.numbers(who, given)
  if type(given) == "table" and type(given[1]) == "string" then
    local numbers, seen, count = {}, {}, 0
    for i, label in ipairs(given) do
      if not seen[label] then
        count = count + 1
        seen[label] = count
      end
      numbers[i] = seen[label]
    end
    given = numbers
  elseif type(given) ~= "table" and not arrays.is_array(given) then
    check.fail("%s: a label for each element expected, got %s", who, check.describe(given))
  end
  local numbers = arrays.flat(arrays.array(given))
  if arrays.flaws(numbers) then check.fail("%s: a label is missing or infinite", who) end
  return numbers
end

---Responses that are two texts, as 0 for the first in sorted order and 1 for the other. Any others stay as they are.
---@param who string
---@param given any
---@return any
function labels.classes(who, given)
  local texts = type(given) == "table" and arrays.texts(given)
  if not texts then return given end
  local keys = codes.of_list(texts)
  local present = keys:take(arrays.where(keys, -math.huge))
  local distinct = present:take((select(2, arrays.distinct(present))))
  if #distinct ~= 2 then return given end
  local no, yes = codes.spelt(distinct[1]), codes.spelt(distinct[2])
  if yes < no then
    no, yes = yes, no
  end
  note(("%s: '%s' counts as 1, and '%s' as 0"):format(who, yes, no))
  return captions.carry(arrays.sign(arrays.abs(keys - codes.of(no))), given)
end

---A count of folds, or each row's fold.
---@param who string
---@param given any
---@return integer|Array
function labels.folds(who, given)
  if type(given) == "table" or arrays.is_array(given) then return labels.numbers(who .. ": folds", given) end
  return check.integer(who, "folds", given, 2)
end

return labels
