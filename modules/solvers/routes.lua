-- Which solver takes one rbf function at its own sites.
local check = require "base.check"

local routes = {}

-- Centers above which the iterative solver is quicker, and up to which the dense one is a bearable second try.
local MANY, MOST_DENSE = 5000, 20000

---@param problem Problem
---@param lack? string
function routes.refuse(problem, lack)
  lack = lack or "one rbf function whose centers are its sites, under a squared or Huber loss and its smoothness"
  check.fail("%s: solver.krylov cannot do this problem: it needs %s", problem.who, lack)
end

---@param problem Problem
---@param rule string
---@return boolean
local function asks_for(problem, rule)
  for _, auto in ipairs(problem.autos) do
    if auto.rule == rule then return true end
  end
  return false
end

---What keeps the solvers for many sites from a problem.
---@param problem Problem
---@param basis RbfBasis
---@param data table from `centers.recognize`
---@return string?
local function lack_of(problem, basis, data)
  local loss = data.group.members[1].term.atom.g
  if not (loss.quadratic or loss.kind == "huber" and data.penalty) then return "a squared or Huber loss" end
  if basis.centers.rows <= 2 * basis.polynomial.size + 2 then return "many more sites than the polynomial has terms" end
  if asks_for(problem, "cv") then return 'a rule other than "cv"; "gcv" chooses much as it does' end
  if basis.dimension > 3 then
    local smooths = data.penalty and loss.kind == "squared" and not asks_for(problem, "loo")
    return not smooths
        and 'sites in at most 3 dimensions, or else a squared loss, a regularizer and a rule other than "loo"'
      or nil
  end
  if basis.polynomial.size > 40 then return "a polynomial of at most 40 terms" end
  return not basis.kernel.profile and "a built-in kernel" or nil
end

---Whether the kernel's matrix has low rank. Under a kernel of finite smoothness the remainder falls slowly, so a long
---search would cost more than the iterative solve.
---@param basis RbfBasis
---@return Array?
local function flat(basis)
  if basis.kernel.smooth == math.huge then return basis:pivots() end
  return basis.kernel:low_rank(basis.points, 300)
end

---Whether a solver for many sites takes the problem.
---@param problem Problem
---@param basis RbfBasis|Basis
---@param data? table|false from `centers.recognize`
---@return boolean
function routes.iterative(problem, basis, data)
  ---@cast basis RbfBasis
  local forced = problem.solver and problem.solver.name
  local lack = data and lack_of(problem, basis, data) or nil
  if forced == "krylov" and (not data or lack) then routes.refuse(problem, lack) end
  if forced or not data then return forced == "krylov" end
  return basis.centers.rows > MANY and not lack and (basis.dimension > 3 or not flat(basis))
end

---The tolerance of an iterative solve.
---@param problem Problem
---@return number
function routes.tolerance(problem) return problem.tolerance_given and problem.tolerance or 1e-6 end

---Whether the dense solver may take over from one that fell short.
---@param problem Problem
---@param basis Basis
---@return boolean
function routes.fits_densely(problem, basis) return not problem.solver and basis.size <= MOST_DENSE end

return routes
