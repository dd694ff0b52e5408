-- Bounds on an rbf over the box of its data, by exchange (Remez). The bound is imposed at a few contacts, and each dip
-- of the answer that breaks it adds another. The best function has a kernel wherever it touches, so under smoothness
-- the contacts are centers too.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dips = require "spaces.dips"

local bounds = {}

-- By dimension, the share of the function's range by which it may break a bound. Where it lies along the bound, the
-- contacts grow as that share to the power -d / 2.
local OF_RANGE = { 2e-4, 2e-4, 2e-3, 1e-2 }

-- Dips of this share of that get a contact along with the deeper ones, or the next round would deepen them.
local SHALLOW = 0.25

-- The share of its size by which a constant may move from one solve to the next.
local ROUNDING = 1e-9

-- Data that lie further from zero than this many times their range are solved for from their level.
local FAR = 1e4

-- The share of their size by which the values are then rounded.
local VALUE_ROUNDING = 1e-12

-- Contacts at which the exchange gives up: a dense solve with so many takes ten seconds.
local MOST_CONTACTS = 4000

---@param use Use
---@param resolution? Resolution
---@return Array a row each
function bounds.contacts(use, resolution)
  local flat = resolution and resolution.layout or arrays.zeros(0)
  return arrays.reshape(flat, #flat // use.sites.cols, use.sites.cols)
end

---By how much values of this size may move from one solve to the next.
---@param use Use
---@param size number
---@return number
local function rounding_of(use, size)
  local range = 0
  for _, placed in ipairs(use.parts) do
    local b = placed.term.b
    if #b > 0 then range = math.max(range, b:max() - b:min()) end
  end
  if range == 0 or size <= FAR * range then return ROUNDING * size end
  return ROUNDING * FAR * range + VALUE_ROUNDING * size
end

---The sites at which a fit breaks its bounds by more than is allowed.
---@param evidence Evidence
---@return Array
local function broken(evidence)
  local sites, cache = evidence.use.sites, evidence.use.cache
  local list, found = { arrays.zeros(0, sites.cols) }, false
  for _, bound in ipairs(evidence.bounds) do
    local state = evidence.state()
    if not cache.allowed then
      local values = state.basis:values(state.z, sites:take(arrays.sample_of(arrays.range(1, sites.rows))))
      cache.allowed = OF_RANGE[math.min(sites.cols, #OF_RANGE)] * (values:max() - values:min())
        + rounding_of(evidence.use, arrays.largest(values))
    end
    local level = bound.sign * bound.level
    local bottoms, values = dips.below(state.basis, state.z, sites, bound.sign, level - SHALLOW * cache.allowed)
    list[#list + 1] = bottoms
    -- Contacts beside a value that the bound rules out would only make the function ever steeper.
    for _, placed in ipairs(evidence.use.parts) do
      local own = placed.term.role == "equality" and bound.sign * state.basis:values(state.z, placed.sites)
      list[#list + 1] = own and placed.sites:take(arrays.where(level - cache.allowed - own, 0)) or nil
    end
    found = found or #values > 0 and values:min() < level - cache.allowed
  end
  return found and arrays.stack(list) or list[1]
end

---The block with rows at the contacts. It grows as it would without them, and then asks for more.
---@param block Basis
---@param contacts Array
---@param size integer of its resolution
---@param strayed? fun(block: Basis, evidence: Evidence): Array other sites that it wants among them
---@return Basis
function bounds.on(block, contacts, size, strayed)
  local own_finer = block.finer
  block.natural = copy(block.natural, { contacts = contacts })
  ---@param evidence Evidence
  ---@return Resolution?, string?, boolean?
  function block:finer(evidence)
    local wish, note, unsettled
    if own_finer then
      wish, note, unsettled = own_finer(self, evidence)
    end
    if evidence.infeasible and not wish then return nil end
    if wish then return { size = wish.size, layout = arrays.flat(contacts) } end
    local more = broken(evidence)
    if strayed then more = arrays.stack { more, strayed(self, evidence) } end
    if more.rows == 0 then return nil, note, unsettled end
    if contacts.rows >= MOST_CONTACTS then
      local sentence = "the rbf touches its bounds at over %d sites, and still breaks them a little between those"
      return nil, sentence:format(MOST_CONTACTS), true
    end
    return { size = size, layout = arrays.flat(arrays.stack { contacts, more }), tightens = true }
  end
  return block
end

return bounds
