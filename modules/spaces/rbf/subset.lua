-- An rbf function at very many sites in more than three dimensions, where no fast sum pays. A random subset of the
-- sites serves as the centers, and doubles until the fit stops moving. Under least squares its design is made as it is
-- wanted, so memory does not grow with the rows times the centers.
local Features = require "spaces.rbf.features"
local Generated = require "linalg.operators.generated"
local arrays = require "linalg.arrays"
local bounds = require "spaces.rbf.bounds"
local copy = require "base.copy"
local dense = require "linalg.dense"

local subset = {}

-- The centers to start from; and the most, whose Gram matrix takes about a minute for each 300,000 rows.
local FIRST, MOST = 250, 4000

-- The entries of a design that has to be held, as under a loss that is not squared: 2 GB of them.
local MOST_ENTRIES = 1 << 28

-- Without standard errors to go by, so many centers for each degree of freedom are enough.
local PER_EDF = 3

-- The sites at which the fit is watched, and the standard errors by which it may have moved there, in the mean.
local PROBES, MOVE = 1000, 0.2

-- Another doubling must cost well below the dense solver, which may yet be needed: the most centers, as a share of the
-- sites, where lambda is searched for and where it is given.
local SHARE_SEARCHED, SHARE_GIVEN = 1 / 4, 1 / 8

---@param block FeatureBasis
---@param X Array
---@param functional? Functional
---@return Operator
local function design(block, X, functional)
  if functional then return Features.design(block, X, functional) end
  local few, map = block.source, block.map
  return Generated.new({
    cols = block.size,
    rows = function(sites) return Features.design(block, sites) end,
    apply = function(sites, z) return few:values(map * z, sites) end,
    adjoint = function(sites, y)
      local sums = few.kernel:sum(few.points, few:scaled(sites), y)
      return dense.product(map, arrays.stack { sums, dense.product(few.polynomial:design(sites), y, true) }, true)
    end,
  }, X)
end

---@param rbf RbfBasis
---@param count integer
---@param most integer
---@return fun(block: Basis, evidence: Evidence): Resolution?, string?, boolean?
local function finer(rbf, count, most)
  local n = rbf.centers.rows
  return function(_, evidence)
    local moves = evidence.moves and evidence.moves(rbf.centers:take(arrays.spread(n, math.min(n, PROBES))))
    local moved = moves and moves:norm() / math.sqrt(#moves) or math.huge
    local ample = not (evidence.moves or evidence.infeasible) and count >= PER_EDF * evidence.edf()
    if count == n or ample then moved = 0 end
    local share = evidence.searched and SHARE_SEARCHED or SHARE_GIVEN
    local affordable = 2 * count <= most and not (evidence.fallback and 2 * count > share * n)
    if moved > MOVE and affordable then return { size = math.min(2 * count, n) } end
    local ending = moved <= MOVE and "the fit stopped moving there" or "that is the limit, and the fit was still moving"
    local sentence = "in %d dimensions only %d of the %d sites serve as centers; %s (by %.2g standard errors at the "
      .. "last doubling)"
    return nil, sentence:format(rbf.dimension, count, n, ending, moved), moved > MOVE
  end
end

---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
function subset.new(rbf, use, resolution)
  local n = rbf.centers.rows
  local count = math.min(resolution and resolution.size or math.max(FIRST, 4 * rbf.polynomial.size), n)
  local contacts = bounds.contacts(use, resolution)
  local few = rbf:on_centers(arrays.rows(arrays.sampler():permutation(n), 0, count)):with_centers(contacts)
  local block = Features.new(few, copy(use, { sites = few.centers }))
  local most = MOST
  if use.quadratic and #use.parts == 1 and not use.leverages then
    block.design = design
  else
    most = math.min(MOST, MOST_ENTRIES // use.sites.rows)
  end
  block.finer = finer(rbf, count, most)
  block.method = ("low rank, on %d centers"):format(count)
  return bounds.on(block, contacts, count)
end

return subset
