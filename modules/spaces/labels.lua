-- The labels of one coordinate, texts or numbers, in sorted order. In an array of sites a text is its code.
local arrays = require "linalg.arrays"
local check = require "base.check"
local codes = require "data.codes"
local excerpt = require("data.show").excerpt
local operator = require "linalg.operator"

---@class Labels
---@field keys Array as they stand among sites
---@field count integer
---@field texts? string[] the same spelt out, if any is a text
---@field deleted? Array those of the rows that the problem deleted
local Labels = require "base.class"()

-- The labels that a message lists, and the characters of each.
local LISTED, LONGEST = 6, 40

---@param keys Array
---@param texts? string[]
---@return Labels
local function new(keys, texts) return setmetatable({ keys = keys, count = #keys, texts = texts }, Labels) end

---@param values Array
---@return Array
local function distinct(values) return values:take((select(2, arrays.distinct(values + 0)))) end

---Where each value is among some distinct keys; beyond their count if it is not.
---@param keys Array
---@param values Array
---@return Array
local function places_among(keys, values)
  return arrays.rows((arrays.distinct(arrays.stack { keys, values + 0 })), #keys, #values)
end

---The labels in the rows of a function's terms that had a missing value or no weight.
---@param use Use
---@param axis integer
---@return Array?
local function deleted_labels(use, axis)
  local list, seen = {}, {}
  for _, placed in ipairs(use.parts) do
    for _, member in ipairs(not seen[placed.term] and placed.term.members or {}) do
      for _, part in ipairs(member.kept and member.clause.expression.parts or {}) do
        if part.unknown == placed.part.unknown then list[#list + 1] = part.sites:col(axis) end
      end
    end
    seen[placed.term] = true
  end
  if #list == 0 then return nil end
  local all = arrays.stack(list)
  return distinct(all:take(arrays.where(all, -math.huge)))
end

---The labels at which a problem uses a function.
---@param use Use
---@param axis integer of its sites
---@return Labels
function Labels.of(use, axis)
  local keys, texts = distinct(use.sites:col(axis)), nil
  if codes.text(keys:min()) then
    texts = {}
    for i, key in ipairs(keys) do
      texts[i] = codes.spelt(key)
    end
  end
  local order = arrays.order(texts and arrays.ranks(texts) or keys)
  local self = new(keys:take(order), texts and arrays.take_list(texts, order))
  self.deleted = deleted_labels(use, use.axis or axis)
  return self
end

---A column that holds only numbers is read as numbers, so 7 and "7" are one label.
---@param value number
---@return number
local function respelt(value)
  local text = codes.text(value)
  if not text then return value == value and codes.of(codes.spelt(value)) or value end
  local number = tonumber(text)
  return number and codes.spelt(number) == text and number or value
end

---Each value's place among the labels. It is beyond their count for a new label, and for a missing one.
---@param values Array
---@return Array
function Labels:places(values)
  values = arrays.flat(values)
  local places = places_among(self.keys, values)
  local new_rows = arrays.where(places, self.count)
  if #new_rows == 0 then return places end
  local groups, firsts = arrays.distinct(values:take(new_rows) + 0)
  local again = places_among(self.keys, values:take(new_rows:take(firsts)):map(respelt)):take(groups)
  return places + arrays.accumulate(again - places:take(new_rows), new_rows, #places)
end

---@param i integer
---@return string
function Labels:spelt(i) return codes.spelt(self.keys[i]) end

---@param value number
function Labels:refuse(value)
  local known = {}
  for i = 1, math.min(self.count, LISTED) do
    known[i] = excerpt(self:spelt(i), LONGEST)
  end
  known[#known + 1] = self.count > LISTED and ("and %d more"):format(self.count - LISTED) or nil
  local sentence =
    "the label '%s' is new: the function was fitted to %s. Only a regularized space.levels() takes new ones"
  check.fail(sentence, excerpt(codes.spelt(value), LONGEST), table.concat(known, ", "))
end

---A row for each value, with a 1 at its label. That of a missing value is missing.
---@param values Array
---@param open? boolean whether a new label gets a row of zeros, or else raises
---@return Sparse
function Labels:indicators(values, open)
  values = arrays.flat(values)
  local places = self:places(values)
  if #places == 0 or places:max() <= self.count then return operator.selection(places, self.count) end
  local known = arrays.marks(arrays.where(places, 0, self.count), #places) + 0 * values
  local new_rows = arrays.zeros_of(known)
  if #new_rows > 0 and not open then self:refuse(values[new_rows[1]]) end
  return operator.selection(arrays.lesser(places, self.count), self.count, known)
end

---The sites, missing where only rows that the problem deleted had the label.
---@param X Array
---@param axis integer
---@return Array
function Labels:without_deleted(X, axis)
  if not self.deleted then return X end
  local values = X:col(axis)
  local new_rows = arrays.where(self:places(values), self.count)
  local lost = new_rows:take(arrays.where(places_among(self.deleted, values:take(new_rows)), 0, #self.deleted))
  return #lost > 0 and arrays.scale_rows(X, 1 + 0 / (1 - arrays.marks(lost, X.rows))) or X
end

function Labels.refuse_derivative() check.fail "a function of labels has no derivative or integral along them" end

---@return Array|string[] a copy, as the user sees them
function Labels:listed() return self.texts and table.move(self.texts, 1, self.count, 1, {}) or self.keys:copy() end

---@param saved Saved with the field `levels`
---@return Labels
function Labels.restore(saved)
  local keys, texts = saved.fields.levels, nil
  if not arrays.is_array(keys) then
    texts = saved:texts("levels", #saved:typed("levels", "table"))
    keys = codes.of_list(texts)
  end
  saved:require(#keys > 0 and not arrays.flaws(keys) and #distinct(keys) == #keys, "levels")
  return new(keys, texts)
end

return Labels
