-- An rbf's basis as the fields of a file, and back. docs/model-files.md defines them.
local Frame = require "spaces.rbf.frame"
local Polynomial = require "spaces.polynomial"
local Spherical = require "spaces.rbf.spherical"
local catalog = require "kernels.catalog"
local check = require "base.check"

local file = {}

---@param rbf RbfBasis
---@return table
function file.fields(rbf)
  local kernel, frame = rbf.kernel, rbf.frame
  if kernel.name == "custom" then
    check.fail "a function with kernel.custom cannot be saved: a file holds values, not code"
  end
  return {
    kernel = { name = kernel.name, nu = kernel.nu, power = kernel.power, width = kernel.width },
    centers = rbf.centers,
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
---@return Kernel, Array centers, Frame, PolynomialBasis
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
  return kernel, centers, frame, polynomial
end

return file
