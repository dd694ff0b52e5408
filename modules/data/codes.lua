-- Texts as numbers, so that labels can stand in an array of sites. A text keeps its code while the process runs, and
-- no file holds one.
local native = require "data.native"

local codes = {}

-- Code i is -(FIRST + i) STEP: below any number that labels something, with a finite square, and far more than
-- rounding from the next.
local FIRST, STEP = 2 ^ 32, 2 ^ 400

local code_of, text_of = { [""] = 0 / 0 }, {}

---@param text string the empty one is missing
---@return number
function codes.of(text)
  if not code_of[text] then
    text_of[#text_of + 1] = text
    code_of[text] = -(FIRST + #text_of) * STEP
  end
  return code_of[text]
end

---@param value number
---@return string? nil if it is no code
function codes.text(value) return text_of[-value / STEP - FIRST] end

---A text or a number as a person would write it.
---@param value number
---@return string
function codes.spelt(value) return codes.text(value) or ("%.15g"):format(value) end

---@param list string[]
---@return Array
function codes.of_list(list) return native.look_up(list, code_of, codes.of) end

return codes
