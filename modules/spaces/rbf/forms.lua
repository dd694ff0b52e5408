-- The blocks in which an rbf can be solved for, and which of them suit a problem, the best first. At place 0 may be one
-- that stands in for the first while lambda is searched for.
--
--   iterative   its values, on the kernel back end with conjugate gradients: many sites in up to three dimensions
--   nodal       a sparse basis on some of the centers: many such sites, where that back end cannot take the problem
--   subset      a plain basis on some of the centers: many sites in more dimensions
--   dense       its values, on the kernel back end with one n by n matrix
--   features    a plain basis on all the centers: anything else
local Values = require "spaces.rbf.values"
local Basis = require "spaces.basis"
local bounds = require "spaces.rbf.bounds"
local check = require "base.check"
local copy = require "base.copy"

-- Centers above which the iterative solver is quicker, and up to which the dense one is a bearable second try.
local MANY, MOST_DENSE = 5000, 20000

-- Centers above which a plain basis on all of them takes many seconds: once, and in the rounds that a bound needs.
local MANY_PLAIN, MANY_BOUNDED = 2000, 400

-- Values, derivatives and integrals above which an exact fit takes a minute: in the dual form, and in a plain basis.
local MANY_FUNCTIONALS, MANY_PLAIN_FUNCTIONALS = 10000, 4000

-- The iterative solver holds copies of the other unknowns' dense columns, and multiplies them at every lambda. Above
-- this many entries the sparse basis is several times quicker, unless they are that few columns.
local WIDE_BORDER, FEW_COLUMNS = 1e6, 12

-- Below this many centers a plain basis is as quick, unless the problem is just the function's own squared loss.
local FEWEST_CENTERS = 200

-- Each equality costs the kernel back end a dense column; as does each coefficient of the other unknowns, of which
-- the iterative solver holds several copies.
local MOST_EQUALITIES, MOST_BORDER = 50, 1000

-- The local systems of the iterative solver have about 60 sites, which must determine the polynomial.
local MOST_TERMS = 40

-- An iterative solve, or one on a subset, is not worth the last digits.
local LOOSE = 1e-6

-- Centers above which a search for lambda is quicker on the iterative solver, though the dense one gives the answer.
local SCOUTED = 2500

-- A longer search for a low rank would cost more than the iterative solve, where that can do the job.
local MOST_TRIED_RANK = 400

local NEEDS = "one rbf function whose centers are its sites, under a squared or Huber loss and its smoothness"

local TOO_MANY = "%s: an rbf on %d sites has too many centers for a dense solver, and the others need "
  .. "reg.smoothness as its only regularizer. Use that, or give space.rbf fewer centers"

local TOO_MANY_FUNCTIONALS = "%s: an rbf on %d values, derivatives and integrals is too large for a dense solver, "
  .. "which takes %d. More need a loss, reg.smoothness, no forced solver and at most 3 dimensions; or give space.rbf "
  .. "a few thousand of the sites as its centers"

---@alias RbfForm fun(rbf: RbfBasis, use: Use, resolution?: Resolution): Basis

---Whether the basis is no part of the problem: its centers are the sites, and only its smoothness regularizes it.
---@param rbf RbfBasis
---@param use Use
---@return boolean
local function smoothed(rbf, use) return rbf.group ~= nil and Basis.only_smoothness(use, 0) ~= nil end

---Whether the kernel back end can take the problem.
---@param rbf RbfBasis
---@param use Use
---@param border integer
---@return boolean
local function dual(rbf, use, border)
  local alone = border == 0 and use.quadratic and (use.equalities == 0 or use.losses == 0)
  local single = use.pointwise or rbf.representers and use.single and alone
  if not (rbf.group and single) or use.bounded or #use.penalties > 1 then return false end
  local penalty = use.penalties[1]
  if penalty and not penalty.smooths then return false end
  if border == 0 and use.quadratic and use.equalities == 0 then return use.losses == 1 end
  if not penalty then return false end
  if border == 0 and use.quadratic and use.losses == 0 then return use.single or use.plain_equalities end
  if use.losses == 0 or use.quadratic and use.losses > 1 or use.solver == "svd" then return false end
  local fewest = use.solver == "krylov" and 0 or FEWEST_CENTERS
  return rbf.centers.rows >= math.max(fewest, 2 * border) and use.equalities <= MOST_EQUALITIES
end

---What keeps the solvers for many sites from a problem.
---@param rbf RbfBasis
---@param use Use
---@param border integer
---@return string?
local function lack(rbf, use, border)
  if not use.smooth then return "a squared or Huber loss" end
  if rbf.representers then return "values as its data, and no derivatives or integrals" end
  if not dual(rbf, use, border) then return NEEDS end
  if rbf.centers.rows <= 2 * rbf.polynomial.size + 2 then return "many more sites than the polynomial has terms" end
  if use.folds then return 'a rule other than "cv"; "gcv" chooses much as it does' end
  if border > MOST_BORDER then return ("other unknowns with at most %d coefficients"):format(MOST_BORDER) end
  if rbf.dimension > 3 then
    if use.penalized and use.quadratic and #use.parts == 1 and not use.leverages then return nil end
    return 'sites in at most 3 dimensions, or else a squared loss, a regularizer and a rule other than "loo"'
  end
  if rbf.polynomial.size > MOST_TERMS then return ("a polynomial of at most %d terms"):format(MOST_TERMS) end
  if not rbf.kernel.profile then return "a built-in kernel" end
  return nil
end

---@param rbf RbfBasis
---@param use Use
---@return boolean whether the kernel's matrix has low rank
local function flat(rbf, use)
  if rbf.kernel.smooth == math.huge and not (use.penalized and use.smooth and use.losses > 0) then
    return rbf:pivots() ~= nil
  end
  return rbf:low_rank(MOST_TRIED_RANK) ~= nil
end

---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
local function many(rbf, use, resolution)
  local block
  if rbf.dimension > 3 then
    block = require("spaces.rbf.subset").new(rbf, use, resolution)
  else
    block = Values.new(rbf, use, require "kriging.iterative")
    block.remark = "solver.krylov estimates the degrees of freedom and the standard errors"
  end
  block.solver = "krylov"
  block.tolerance = LOOSE
  return block
end

---@param rbf RbfBasis
---@param use Use
---@return Basis
local function dense(rbf, use) return Values.new(rbf, use, require "kriging.dense") end

---For data with so little noise that the iterative solver has stalled under a very smooth kernel.
---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
local function by_rank(rbf, use, resolution)
  return rbf.dimension <= 3 and rbf:pivots() and dense(rbf, use) or many(rbf, use, resolution)
end

---@param rbf RbfBasis
---@param use Use
---@return Basis
local function scout(rbf, use)
  if flat(rbf, use) then return dense(rbf, use) end
  local block = many(rbf, use)
  block.stands_in = true
  return block
end

---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
local function features(rbf, use, resolution)
  local Features = require "spaces.rbf.features"
  if not use.shaped then return Features.new(rbf, use) end
  local contacts = bounds.contacts(use, resolution)
  return bounds.on(Features.new(smoothed(rbf, use) and rbf:with_centers(contacts) or rbf, use), contacts, 0)
end

---@param rbf RbfBasis
---@return boolean whether a site's value can be kriged from its neighbours
local function has_neighbours(rbf)
  return rbf.points.cols <= 3 and rbf.polynomial.size <= MOST_TERMS and rbf.kernel.profile ~= nil
end

---@param rbf RbfBasis
---@param use Use
---@param resolution? Resolution
---@return Basis
local function approximate(rbf, use, resolution)
  if has_neighbours(rbf) then return require("spaces.rbf.nodes").block(rbf:on_sites(use), use, resolution) end
  return require("spaces.rbf.subset").new(rbf, use, resolution)
end

---The forms whose matrices have all the centers for their columns.
---@param rbf RbfBasis
---@param use Use
---@param border integer
---@return RbfForm[]
local function exact(rbf, use, border)
  local suits, list = dual(rbf, use, border), {}
  -- The other methods do better on a plain basis where the kernel has low rank, or the sites leave the polynomial open.
  if suits and not use.quadratic then suits = not (select(2, rbf:own_polynomial()) or rbf:pivots()) end
  if suits then list[1] = dense end
  local alone = use.quadratic and border == 0 and (use.equalities == 0 or use.losses == 0)
  if not (suits and (alone or rbf.centers.rows > MANY and use.quadratic)) then list[#list + 1] = features end
  return list
end

---Derivatives and integrals have no fast sums, so their exact forms serve for longer.
---@param rbf RbfBasis
---@param use Use
---@param border integer
---@return RbfForm[]
local function with_functionals(rbf, use, border)
  local n = rbf.centers.rows
  local large = n > (dual(rbf, use, border) and MANY_FUNCTIONALS or use.shaped and MANY_PLAIN or MANY_PLAIN_FUNCTIONALS)
  if large and not use.solver and use.losses > 0 and smoothed(rbf, use) and has_neighbours(rbf) then
    return { approximate }
  end
  if n > MOST_DENSE then check.fail(TOO_MANY_FUNCTIONALS, use.who, n, MOST_DENSE) end
  return exact(rbf, use, border)
end

---@param rbf RbfBasis
---@param use Use
---@param border integer the coefficients of the other unknowns
---@return RbfForm[]
return function(rbf, use, border)
  local n, lacking = rbf.centers.rows, lack(rbf, use, border)
  if use.solver == "krylov" and lacking then
    check.fail("%s: solver.krylov cannot do this problem: it needs %s", use.who, lacking)
  end
  if use.solver == "krylov" then return { many } end
  if rbf.representers then return with_functionals(rbf, use, border) end
  local large = n > (dual(rbf, use, border) and MANY or use.shaped and MANY_BOUNDED or MANY_PLAIN)
  if use.solver or not large or rbf.dimension <= 3 and flat(rbf, use) then
    local scouted = not (use.solver or lacking or large) and n > SCOUTED and rbf.dimension <= 3
    return copy(exact(rbf, use, border), { [0] = scouted and scout })
  end
  local approximable = smoothed(rbf, use) and (use.losses > 0 or use.shaped or n > MANY)
  local wide = approximable and n > MOST_DENSE and n * border > WIDE_BORDER and border > FEW_COLUMNS
  local list = {}
  if not (lacking or wide) then list[1] = many end
  if approximable and not (list[1] and use.quadratic) then list[#list + 1] = approximate end
  if list[1] == many and not list[2] and rbf.size > MOST_DENSE and rbf.kernel.smooth == math.huge then
    return { many, by_rank }
  end
  if list[1] and rbf.size > (list[1] == many and MOST_DENSE or MANY) then return list end
  local others = exact(rbf, use, border)
  if n > MOST_DENSE and rbf.group and others[1] == features then check.fail(TOO_MANY, use.who, n) end
  return table.move(others, 1, #others, #list + 1, list)
end
