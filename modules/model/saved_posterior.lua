-- A fitted function's posterior as the fields of a file, and back. docs/model-files.md defines them.
local Covariance = require "linalg.covariance"
local Form = require "model.form"
local banded = require "linalg.backends.banded"
local operator = require "linalg.operator"
local saved_basis = require "model.saved_basis"
local sparse = require "linalg.backends.sparse"

local saved_posterior = {}

-- The most dimensions in which a kriging is ever estimated.
local MOST_DIMENSIONS = 3

---@param k Kriging|NewLabels
---@return table
local function kriging_fields(k)
  if k.new_variance then return { new_variance = k.new_variance } end
  return { weights = k.weights, lambda = k.lambda, scale = k.scale, estimated = k.estimated, seen = k.seen }
end

---@param v Variance
---@return table
local function varying_fields(v)
  local fields = { coefficients = v.z, least = v.low, most = v.high, level = v.level, place = v.place }
  fields.space = saved_basis.fields(v.basis)
  return fields
end

---@param saved Saved
---@param bases Basis[]
---@return Variance
local function restored_varying(saved, bases)
  local basis = saved_basis.restore(saved:part "space")
  local v = { basis = basis, z = saved:vector("coefficients", basis.size), level = saved:number "level" }
  v.low = saved:number "least"
  v.high = saved:number "most"
  v.place = saved:has "place" and saved:integer("place", 1, #bases) or nil
  saved:require(not v.place or bases[v.place].dimension == basis.dimension, "place")
  return v
end

---@param posterior Posterior
---@param basis Basis|SumBasis
---@return table
function saved_posterior.fields(posterior, basis)
  local c, fields = posterior.covariance, { noise = posterior.noise }
  fields.varying = posterior.varying and varying_fields(posterior.varying)
  fields.covariance = c
    and {
      variance = posterior.variance,
      root = c.root,
      inner = c.inner and c.inner:saved(),
      select = c.select,
      minus = c.minus,
      slack = c.slack,
      constant = c.constant,
      shift = c.shift,
    }
  if not basis.bases then
    fields.kriging = posterior.krigings[1] and kriging_fields(posterior.krigings[1])
    return fields
  end
  for place in ipairs(basis.bases) do
    if posterior.krigings[place] then
      fields.krigings = fields.krigings or {}
      table.insert(fields.krigings, { place = place, kriging = kriging_fields(posterior.krigings[place]) })
    end
  end
  return fields
end

---@param saved Saved
---@return Root
local function restored_root(saved)
  if saved:has "band" then
    local R = saved:matrix "band"
    saved:require(R.rows > 0 and R.cols > 0 and R:row(1):min() > 0, "band")
    return banded.Root.new(R)
  end
  local size = saved:part "precision":integer("rows", 1, #saved:part "precision":vector "values")
  local root = sparse.Root.new(operator.sparse(saved:operator("precision", size, size)))
  saved:require(root, "precision")
  return root --[[@as Root]]
end

---@param saved Saved
---@param size integer
---@param centers integer
---@return Seen
local function restored_seen(saved, size, centers)
  local gain = saved:matrix("gain", size)
  return { gain = gain, functionals = saved:operator("functionals", gain.cols, centers) }
end

---@param c Saved
---@param size integer
---@return Covariance
local function restored_covariance(c, size)
  local fields = { root = c:matrix("root", size) }
  c:require(fields.root.cols <= size, "root")
  if not c:has "inner" then return Covariance.new(fields) end
  fields.inner = restored_root(c:part "inner")
  fields.select = c:operator("select", size, fields.inner.size)
  if c:has "minus" then
    fields.minus = c:matrix("minus", fields.inner.size)
    fields.slack = c:matrix("slack", fields.minus.cols, fields.minus.cols)
  end
  if c:has "shift" then
    fields.constant = c:columns("constant", size)
    fields.shift = c:columns("shift", fields.inner.size)
    c:require(fields.shift.cols == fields.constant.cols, "shift")
  end
  return Covariance.new(fields)
end

---@param saved Saved what has the field `kriging`
---@param basis RbfBasis|Basis
---@param spanned boolean whether the coefficients have a covariance
---@return Kriging
local function restored_kriging(saved, basis, spanned)
  local k = saved:part "kriging"
  if k:has "new_variance" then
    k:require(basis.remainder and basis.labels and k:number "new_variance" >= 0, "new_variance")
    return assert(basis:remainder())(k:number "new_variance")
  end
  saved:require(basis.kernel and k:number "lambda" >= 0 and k:number "scale" >= 0, "kriging")
  if basis.nodal then return basis.nodal:remainder()(k:number "scale") end
  if spanned and k:number "lambda" == 0 and not (k:has "weights" or k:has "seen" or k:has "estimated") then
    return require("kriging.exact").beyond(basis --[[@as RbfBasis]], k:number "scale")
  end
  local centers = basis.centers
  local fields = { basis = basis, lambda = k:number "lambda", scale = k:number "scale" }
  if k:has "weights" then fields.weights = k:vector("weights", centers.rows) end
  if k:has "seen" then fields.seen = restored_seen(k:part "seen", basis.size, centers.rows) end
  if not (k:has "estimated" and k:boolean "estimated") then return require("kriging.exact").new(fields) end
  k:require(centers.cols <= MOST_DIMENSIONS and centers.rows > 2 * (basis.size - centers.rows), "estimated")
  k:require(not basis.representers, "estimated")
  k:require(not fields.weights or fields.weights:min() > 0, "weights")
  return require("kriging.estimated").new(fields)
end

---@param saved Saved
---@param basis Basis|SumBasis
---@param format integer
---@return Posterior
function saved_posterior.restore(saved, basis, format)
  local posterior = { krigings = {} }
  if saved:has "covariance" then
    local c = saved:part "covariance"
    posterior.covariance = restored_covariance(c, Form.new({}, 0, basis.bases or { basis }).size)
    posterior.variance = c:number "variance"
    c:require(posterior.variance >= 0, "variance")
  end
  if basis.bases then
    for _, entry in ipairs(saved:has "krigings" and saved:parts "krigings" or {}) do
      local place = entry:integer("place", 1, #basis.bases)
      posterior.krigings[place] = restored_kriging(entry, basis.bases[place], saved:has "covariance")
    end
  elseif saved:has "kriging" then
    posterior.krigings[1] = restored_kriging(saved, basis, saved:has "covariance")
  end
  saved:require(posterior.covariance or next(posterior.krigings), "kriging")
  if saved:has "varying" then posterior.varying = restored_varying(saved:part "varying", basis.bases or { basis }) end
  if format == 1 then -- whose problems were all least squares
    posterior.noise = posterior.variance or posterior.krigings[1].scale * posterior.krigings[1].lambda
  elseif saved:has "noise" then
    posterior.noise = saved:number "noise"
    saved:require(posterior.noise >= 0, "noise")
  end
  return posterior
end

return saved_posterior
