-- Tells a unit of measurement from a name.

---@param words string
---@return table<string, true>
local function set(words)
  local members = {}
  for word in words:gmatch "%S+" do
    members[word] = true
  end
  return members
end

local PREFIXES = { "", "p", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "M", "G" }
local SYMBOLS = set "m s g l L A K V W J N Pa Hz F C T S H Ω mol eV bar Wh Ah B rad Gy Sv Bq"
local WORDS = set [[
  % ‰ ° °c °f ℃ $ € £ h hr hrs min sec d yr in ft mi lb lbs oz mph kph kt psi atm rpm ppm ppb ppt db au a.u. arb. deg
  degc degf ohm usd eur gbp utc ts rn pcs count counts unit units none percent seconds minutes hours days years
  meters metres degrees celsius kelvin volts grams mo dy mn degt nmi yyyy mm dd yy hh ss # bits
]]

---@param word string
---@return boolean
local function is_simple_unit(word)
  for _, prefix in ipairs(PREFIXES) do
    if word:sub(1, #prefix) == prefix and SYMBOLS[word:sub(#prefix + 1)] then return true end
  end
  return WORDS[word:lower()] == true
end

---Whether the text is in brackets, or made of known units as in `kg/m^3`.
---@param text string
---@return boolean
return function(text)
  if text:find "^%b[]$" or text:find "^%b()$" then return true end
  for word in text:gsub("\xC2[\xB2\xB3\xB7]", " "):gmatch "[^%s%d/*^:()-]+" do -- also past ², ³ and ·
    if not is_simple_unit(word) then return false end
  end
  return true
end
