-- Finds the rows of a loss that are copies of others, as a join or a resample leaves them. Rounded readings at a
-- repeated site agree too, but then as many are one step apart, or the readings agree from site to site as well.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

local copies = {}

-- About how many rows are looked at before all are: copies that so many miss are too rare to steer a rule.
local MOST_READ = 2000

-- How many times more often rows at one site must agree than lie one step apart, and than agree by chance.
local OVER_STEPS, OVER_CHANCE = 10, 5

-- One function's sites settle the response if they have at most this many responses each, on average.
local RESPONSES_A_SITE = 1.1

-- A product with a matrix rounds equal rows differently, by far less than a number this many times larger rounds.
local COARSER = 2 ^ 12

---@param A Operator
---@param random Random
---@return Array by row, a number that is the same where the rows are
local function row_keys(A, random)
  local keys = operator.apply(A, random:uniform(A.cols))
  local large = COARSER * arrays.largest(keys)
  return keys + large - large
end

---By row, a number that is the same where the sites are; nil if each row has an unknown of its own.
---@param parts PlacedPart[]
---@return Array?
local function site_keys(parts)
  local random, keys = arrays.sampler(), nil
  for _, part in ipairs(parts) do
    local own
    if part.map then
      own = row_keys(part.map, random)
      -- Rows that see no unknown, as the rays that miss an image, are at no site.
      if #parts == 1 then own = own + arrays.is_zero(arrays.abs(own)) * random:uniform(#own) end
    elseif part.sites then
      own = part.sites.cols > 1 and row_keys(part.sites, random) or arrays.flat(part.sites)
    else
      return nil
    end
    if part.scale ~= 1 then own = (own + random:uniform()) * part.scale end
    keys = keys and random:uniform() * keys + own or own
  end
  return keys
end

---@param groups Array by row
---@param count integer
---@return number the pairs of rows that are in one group
local function pairs_in(groups, count)
  return (arrays.squares(arrays.accumulate(arrays.ones(#groups), groups, count)) - #groups) / 2
end

---@param keys Array
---@param b Array
---@return boolean
local function copied(keys, b)
  local sites, site_firsts = arrays.distinct(keys)
  if #site_firsts == #b then return false end
  local rows, firsts = arrays.distinct(arrays.beside { sites, b })
  if #firsts == #b then return false end
  local values, value_firsts = arrays.distinct(b:take(firsts))
  local chance = #firsts > 1 and pairs_in(values, #value_firsts) / (#firsts * (#firsts - 1) / 2) or 1
  local agreeing = pairs_in(rows, #firsts)
  if agreeing <= OVER_CHANCE * chance * pairs_in(sites, #site_firsts) then return false end
  if chance == 0 then return true end
  local order = arrays.order(b:take(firsts:take(value_firsts)))
  local ranks = arrays.order(order):take(values:take(rows))
  local near = 0
  for parity = 0, 1 do
    local cells, cell_firsts = arrays.distinct(arrays.beside { sites, arrays.floor((ranks + parity) / 2) })
    near = near + pairs_in(cells, #cell_firsts) - agreeing
  end
  return agreeing > OVER_STEPS * near
end

---@param parts PlacedPart[]
---@param b Array
---@param alone? boolean whether they are one function of several
---@return Array? the first of each set of rows that agree in these parts' sites and in b, if some are copies
local function firsts_by(parts, b, alone)
  local keys = site_keys(parts)
  if not keys then return nil end
  local some = arrays.drawn(keys, MOST_READ / #b)
  if #some < 2 or not copied(keys:take(some), b:take(some)) then return nil end
  local _, firsts = arrays.distinct(arrays.beside { keys, b })
  if alone and #firsts > RESPONSES_A_SITE * #select(2, arrays.distinct(keys)) then return nil end
  return firsts:take(arrays.order(firsts))
end

---@param b Array
---@return boolean whether a fair sample of the values has none twice
local function untied(b)
  local some = b:take(arrays.drawn(b, MOST_READ / #b))
  return 2 * #some >= math.min(MOST_READ, #b) and #some == #select(2, arrays.distinct(some))
end

---A join may bring in a covariate that differs between the copies. One function's sites then settle the response, and
---that function could meet every row.
---@param term Term of one clause
---@return Array? the first of each set of equal rows, if some are copies
function copies.firsts(term)
  if #term.b <= 2 or untied(term.b) then return nil end
  local fewest = firsts_by(term.parts, term.b)
  for _, part in ipairs(#term.parts > 1 and term.parts or {}) do
    local own = part.sites and firsts_by({ part }, term.b, true)
    if own and #own < (fewest and #fewest or math.huge) then fewest = own end
  end
  return fewest
end

---How a term's value grows with its rows.
---@param term Term
---@return number
function copies.size(term)
  local ones = arrays.ones(#term.b)
  return term.loss.key and (term.weights or ones):sum() or term.loss.value(ones, term.weights)
end

return copies
