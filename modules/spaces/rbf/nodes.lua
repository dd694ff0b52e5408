-- Which of very many sites are an rbf's nodes (nodal.lua), and how many.
local Cloud = require "kriging.cloud"
local Nodal = require "spaces.rbf.nodal"
local arrays = require "linalg.arrays"
local bounds = require "spaces.rbf.bounds"
local clamp = require "base.clamp"
local native = require "kernels.native"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

local nodes = {}

-- There are at first this many times the root of the sites, which resolves most noisy fits, and at least that many.
local FIRST, FEWEST = 4, 400

-- The most, by dimension: a factor fills in faster in space.
local MOST = { 200000, 70000, 14000 }

-- The sites that spread evenly whatever their density: every gap between clusters keeps some.
local EVEN = 200

-- Nodes for each degree of freedom that are enough, and that growth aims for. With the first a thin plate lies within a
-- twentieth of a standard error of the exact fit, and a Matern 1/2 within an eighth.
local PER_EDF, AIMED_PER_EDF = 4.5, 6.5

-- Growth is by a factor between these.
local LEAST_GROWTH, MOST_GROWTH = 1.5, 4

-- A constraint's sites are all nodes if they are at most this many.
local FEW_SITES = 2000

-- The share of the function's range by which it may break an inequality at a given site.
local OF_RANGE = 1e-6

local ranked = setmetatable({}, { __mode = "k" })

---The centers in the order in which they become nodes. A smoother's bandwidth falls with about the fourth root of the
---sites' density, so each cell of an even few gets nodes in proportion to the root of its sites.
---@param rbf RbfBasis
---@return Array
local function ranking(rbf)
  local cloud, n = Cloud.of(rbf), rbf.centers.rows
  if ranked[cloud.order] then return ranked[cloud.order] end
  local even = math.min(EVEN, n)
  local _, cell = patterns.triplets(native.nearest(arrays.rows(cloud.points, 0, even), cloud.points:copy(), 1, 0))
  local counts = arrays.accumulate(arrays.ones(n), cell, even)
  local place = arrays.order(arrays.order(n * cell + arrays.range(1, n)))
  local within = place - (counts:cumsum() - counts):take(cell) - 1
  ranked[cloud.order] = cloud.order:take(arrays.order(within / arrays.sqrt(counts):take(cell)))
  return ranked[cloud.order]
end

---@param rbf RbfBasis
---@param count integer
---@param evidence Evidence
---@return number? the nodes that the fit wants, if more
local function wanted(rbf, count, evidence)
  if evidence.infeasible then return math.huge end
  local edf = evidence.edf()
  if count < PER_EDF * edf then return AIMED_PER_EDF * edf end
  local cloud, pulls = Cloud.of(rbf), evidence.pulls()
  local patterned = pulls and cloud:patterned(arrays.accumulate(pulls, rbf.group, #cloud.order):take(cloud.order))
  return patterned and math.huge or nil
end

---@param rbf RbfBasis
---@param count integer
---@return fun(block: Basis, evidence: Evidence): Resolution?, string?, boolean?
local function finer(rbf, count)
  local n = rbf.centers.rows
  local most = math.min(MOST[rbf.points.cols], n)
  return function(_, evidence)
    local size = wanted(rbf, count, evidence)
    if size and count < most then
      return { size = math.min(math.ceil(clamp(size, LEAST_GROWTH * count, MOST_GROWTH * count)), most) }
    end
    local settled = not size or count == n
    local ending = settled and "more would hardly move it" or "that is the limit, and it was still moving"
    local sentence = "the rbf is a sparse approximation, grown to %d of its %d sites; %s"
    return nil, sentence:format(count, n, ending), not settled
  end
end

---Between the nodes the function that is returned is not quite the one that was solved for, so a constraint's sites
---are nodes: all of them if they are few, and else those that `strayed` finds.
---@param use Use
---@return Array
local function required(use)
  local list = { arrays.zeros(0, use.sites.cols) }
  for _, placed in ipairs(use.parts) do
    if not placed.term:costs() and placed.sites.rows <= FEW_SITES then list[#list + 1] = placed.sites end
  end
  return arrays.stack(list)
end

---The sites at which the function that would be returned breaks an inequality, or is closer to that than it strays.
---@param block NodalBasis
---@param evidence Evidence
---@return Array
local function strayed(block, evidence)
  local list, broken, u = { arrays.zeros(0, block.dimension) }, false, evidence.coefficients()
  for _, own in ipairs(evidence.margins()) do
    local state = evidence.state()
    local lost = own.used * (state.basis:values(state.z, own.sites) - operator.apply(block:design(own.sites), u))
    local allowed = OF_RANGE * (u:max() - u:min()) * arrays.abs(own.used * arrays.ones(#lost))
    broken = broken or (lost - own.room - allowed):max() > 0 and (arrays.abs(lost) - allowed):max() > 0
    list[#list + 1] = own.sites:take(arrays.where(arrays.abs(lost) - arrays.greater(own.room, allowed), 0))
  end
  return broken and arrays.stack(list) or list[1]
end

---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
function nodes.block(rbf, use, resolution)
  local n, contacts = rbf.centers.rows, bounds.contacts(use, resolution)
  local count = math.min(resolution and resolution.size or math.max(math.ceil(FIRST * math.sqrt(n)), FEWEST), n)
  local some = rbf:on_centers(arrays.rows(ranking(rbf), 0, count)):with_centers(required(use))
  -- Contacts come last, so that more of them leave the others' prior as it was.
  local block = Nodal.new(some:on_centers(Cloud.of(some).order):with_centers(contacts))
  block.finer = finer(rbf, count)
  return bounds.on(block, contacts, count, strayed)
end

return nodes
