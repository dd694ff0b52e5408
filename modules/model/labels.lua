-- Labels that put rows into groups: numbers or names.
local arrays = require "linalg.arrays"
local check = require "base.check"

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

---A count of folds, or each row's fold.
---@param who string
---@param given any
---@return integer|Array
function labels.folds(who, given)
  if type(given) == "table" or arrays.is_array(given) then return labels.numbers(who .. ": folds", given) end
  return check.integer(who, "folds", given, 2)
end

return labels
