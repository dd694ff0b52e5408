-- Many small variables as the entries of one. Each unknown is a block, and a block costs some passes over the others,
-- so a problem that is written a number at a time would cost their square.
local copy = require "base.copy"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local plain = require "spaces.plain"

---@class Pool
---@field unknown Unknown
---@field offsets table<Unknown, integer> by variable, the entries before its own
local Pool = require "base.class"()

-- Fewer variables cost little apart, and are shown by name.
local LEAST = 100

-- A variable stays apart if it has more entries than this, or enters more rows at once. It may then have a structure of
-- its own, or be the constant that functions share.
local SMALL = 64

---@param clauses (Clause|Constraint)[]
---@return Pool? nil if they have too few such variables
function Pool.of(clauses)
  local small, listed = {}, {}
  for _, clause in ipairs(clauses) do
    local e = clause.expression or { parts = {}, length = 0 }
    local beside_function = false
    for _, part in ipairs(e.parts) do
      beside_function = beside_function or part.sites ~= nil and e.length > 1
    end
    for _, part in ipairs(e.parts) do
      local unknown = part.unknown
      if small[unknown] == nil then
        listed[#listed + 1] = unknown
        small[unknown] = not unknown.is_function and unknown.options.size <= SMALL
      end
      local stored = not (part.map and operator.is_implicit(part.map))
      if e.length > SMALL or beside_function or clause.image or not stored then small[unknown] = false end
    end
  end
  local offsets, size, count = {}, 0, 0
  for _, unknown in ipairs(listed) do
    if small[unknown] then
      offsets[unknown] = size
      size = size + unknown.options.size
      count = count + 1
    end
  end
  if count < LEAST then return nil end
  local unknown = { kind = "variable", space = plain, options = { size = size, scalar = false } }
  return setmetatable({ unknown = unknown, offsets = offsets }, Pool)
end

---The same rows, on the pool if their variable is in it.
---@param part Part
---@return Part
function Pool:part(part)
  local offset, size = self.offsets[part.unknown], self.unknown.options.size
  if not offset then return part end
  local map = patterns.stencil(part.unknown.options.size, size, { 1 }, offset)
  if part.map then map = operator.join({ { operator.sparse(part.map), 0, offset } }, part.map.rows, size) end
  return copy(part, { unknown = self.unknown, map = map, differences = false })
end

return Pool
