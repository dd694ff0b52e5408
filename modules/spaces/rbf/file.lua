-- An rbf's basis as the fields of a file, and back. docs/model-files.md defines them.
local Frame = require "spaces.rbf.frame"
local Polynomial = require "spaces.polynomial"
local Representers = require "spaces.rbf.representers"
local Spherical = require "spaces.rbf.spherical"
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local catalog = require "kernels.catalog"
local check = require "base.check"

local file = {}

-- The highest derivative that an expression may take.
local MOST_ORDER = 100

---@param rbf RbfBasis
---@return table
function file.fields(rbf)
  local kernel, frame, own = rbf.kernel, rbf.frame, rbf.representers
  if kernel.name == "custom" then
    check.fail "a function with kernel.custom cannot be saved: a file holds values, not code"
  end
  return {
    kernel = { name = kernel.name, nu = kernel.nu, power = kernel.power, width = kernel.width },
    centers = rbf.centers,
    functionals = own and { boxes = own.boxes, orders = own.orders, factors = own.factors },
    scale = frame.scale,
    rotate = frame.rotate,
    sphere = frame.sphere,
    polynomial = rbf.polynomial:saved(),
    nodal = rbf.nodal and true,
  }
end

---@param about Saved
---@return Kernel
local function restored_kernel(about)
  local name = about:text "name"
  about:require(rawget(catalog, name) and name ~= "custom" and name ~= "duchon", "name")
  if name == "thin_plate" then return catalog.thin_plate() end
  if name == "polyharmonic" then return catalog.polyharmonic(about:number "power") end
  if name == "matern" then return catalog.matern(about:number "nu", about:number "width") end
  return catalog[name](about:number "width")
end

---@param saved Saved
---@param kernel Kernel
---@param centers Array
---@return Representers
local function restored_representers(saved, kernel, centers)
  local n, d = centers.rows, centers.cols
  local own =
    Representers.new(saved:matrix("boxes", n, 2 * d), saved:matrix("orders", n, d), saved:vector("factors", n))
  local orders, low, high = own.orders, boxes.corners(own.boxes)
  saved:require(
    orders:min() >= 0 and orders:max() <= MOST_ORDER and arrays.largest(orders - arrays.floor(orders)) == 0,
    "orders"
  )
  saved:require(2 * own:order() <= kernel.smooth and own:spread():dot(arrays.row_products(orders)) == 0, "orders")
  saved:require((high - low):min() >= 0 and (kernel:integrates(d) or own:spread():max() == 0), "boxes")
  return own
end

---@param saved Saved
---@return Kernel, Array centers, Frame, PolynomialBasis, Representers?
function file.restore(saved)
  local kernel, polynomial = restored_kernel(saved:part "kernel"), Polynomial.restore(saved:part "polynomial")
  local frame = Frame.new { origin = polynomial.center }
  if saved:has "sphere" then
    frame.sphere = saved:number "sphere"
    saved:require(frame.sphere > 0 and polynomial.dimension == 3 and not saved:has "scale", "sphere")
    polynomial = Spherical.new(polynomial, frame)
  elseif saved:has "rotate" then
    frame.rotate = saved:number "rotate"
    saved:require(polynomial.dimension == 2, "rotate")
  end
  if saved:has "scale" then
    frame.scale = saved:vector("scale", polynomial.dimension)
    saved:require(frame.scale:min() > 0, "scale")
  end
  local centers = saved:matrix("centers", nil, polynomial.dimension)
  saved:require(centers.rows > 0, "centers")
  local representers = saved:has "functionals" and restored_representers(saved:part "functionals", kernel, centers)
    or nil
  return kernel, centers, frame, polynomial, representers
end

return file
