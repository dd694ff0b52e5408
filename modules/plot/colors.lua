-- Colors by name, and for the labels in a column.
local arrays = require "linalg.arrays"
local check = require "base.check"
local groups = require("data.select").groups

local colors = { MISSING = 0xb0b0b0 }

local NAMED = {
  blue = 0x0072b2,
  red = 0xd55e00,
  green = 0x009e73,
  purple = 0xaa4499,
  orange = 0xe69f00,
  cyan = 0x56b4e9,
  brown = 0x8c564b,
  black = 0x000000,
  grey = 0x808080,
  gray = 0x808080,
}
colors.IN_TURN =
  { NAMED.blue, NAMED.red, NAMED.green, NAMED.purple, NAMED.orange, NAMED.cyan, NAMED.brown, NAMED.black }

-- For labels beyond those: as many more as the eye can tell apart.
local FURTHER = { 0x332288, 0x999933, 0xee7799, 0x117733, 0x882255, 0x99dd88, 0xeedd44, 0xbbaaee, 0xff2222, 0x22ddcc }

---@param name any
---@return integer?
local function known(name)
  if type(name) == "string" and name:find "^#%x%x%x%x%x%x$" then return tonumber(name:sub(2), 16) end
  return NAMED[name]
end

---@param who string
---@param name any
---@return integer? color 0xRRGGBB, unless the name is nil
function colors.named(who, name)
  if name == nil or known(name) then return known(name) end
  if type(name) ~= "string" then
    local hint = "only plot.points takes a column; for the others, make a layer of each of data.groups(d, name)"
    check.fail('%s: the color must be a name such as "red", not %s; %s', who, check.describe(name), hint)
  end
  local hint = check.suggest(name, check.sorted_keys(NAMED))
  check.fail('%s: the color %s is no name and not like "#0072b2"; %s', who, check.describe(name), hint)
end

---The rows of each label, in sorted order. Labels that are all colors stand for themselves, and need no legend.
---@param who string
---@param labels string[]
---@return { rows: Array, color: integer, label?: string }[]
function colors.by_label(who, labels)
  local list, are_colors, most = {}, true, #colors.IN_TURN + #FURTHER
  for label, rows in groups(arrays.range(1, #labels), labels) do
    local k = #list + 1
    are_colors = are_colors and (label == "" or known(label) ~= nil)
    if label == "" then
      list[k] = { rows = rows, color = colors.MISSING }
    elseif k > most and not are_colors then
      check.fail("%s: the color has more than %d labels, too many to tell apart; use fewer, or numbers", who, most)
    else
      list[k] = { rows = rows, label = label, color = colors.IN_TURN[k] or FURTHER[k - #colors.IN_TURN] }
    end
  end
  for _, group in ipairs(are_colors and list or {}) do
    group.color = known(group.label) or group.color
    group.label = nil
  end
  return list
end

return colors
