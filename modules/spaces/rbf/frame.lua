-- The map from the user's coordinates to the kernel's, in which distances are Euclidean. Either the axes are turned and
-- then each is divided by its scale, or longitude and latitude become a point of a sphere in space.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@class Frame
---@field scale? Array
---@field rotate? number degrees anticlockwise from the first coordinate's axis to the first scaled one
---@field sphere? number its radius
---@field origin? Array subtracted first, so that sites far from zero keep their digits
local Frame = require "base.class"()

local RADIAN = math.pi / 180

-- The degrees by which rounding may take a latitude beyond a pole.
local OVERSHOOT = 1e-9

---@param fields { scale?: Array, rotate?: number, sphere?: number, origin?: Array }
---@return Frame
function Frame.new(fields) return setmetatable(fields, Frame) end

---The cosines and sines of the longitudes and of the latitudes. One place gives the same point, however it is written.
---@param X Array
---@return Array, Array, Array, Array
local function angles(X)
  local longitude, latitude = X:col(1), X:col(2)
  local beyond = arrays.where(arrays.abs(latitude), 90 + OVERSHOOT)
  if #beyond > 0 then
    local sentence = "on a sphere a site is a longitude and then a latitude from -90 to 90 degrees, and one has %.15g"
    check.fail(sentence .. " for its latitude", latitude[beyond[1]])
  end
  longitude = RADIAN * (longitude - 360 * arrays.floor((longitude + 180) / 360))
  local from_pole = RADIAN * (90 - arrays.abs(latitude))
  return arrays.cos(longitude), arrays.sin(longitude), arrays.sin(from_pole), arrays.sin(RADIAN * latitude)
end

---@return Array whose columns are the turned axes
function Frame:axes()
  local cos, sin = math.cos(RADIAN * self.rotate), math.sin(RADIAN * self.rotate)
  return arrays.array { { cos, -sin }, { sin, cos } }
end

---@param X Array
---@return Array
function Frame:points(X)
  if self.sphere then
    local cos, sin, ring, height = angles(X)
    return self.sphere * arrays.beside { ring * cos, ring * sin, height } + 0 -- no -0
  end
  if self.rotate then
    local turned = arrays.scale_columns(X, arrays.ones(2), self.origin) * self:axes()
    return self.scale and arrays.scale_columns(turned, 1 / self.scale) or turned
  end
  return self.scale and arrays.scale_columns(X, 1 / self.scale, self.origin) or X
end

---The sites in coordinates that are equal where the places are, and that no tuning changes.
---@param X Array
---@return Array
function Frame:places(X) return self.sphere and self:points(X) or X end

---How fast the kernel's coordinates change with one of the user's, at each site or at all alike.
---@param X Array
---@param axis integer
---@return { axis: integer, rate: number|Array }[] for those that do
function Frame:rates(X, axis)
  local rates
  if self.sphere then
    local cos, sin, ring, height = angles(X)
    local east, north = { -ring * sin, ring * cos }, { -height * cos, -height * sin, ring }
    rates = axis == 1 and east or north
  elseif self.rotate then
    rates = self:axes():row(axis):totable()
  else
    return { { axis = axis, rate = self.scale and 1 / self.scale[axis] or 1 } }
  end
  local list = {}
  for k, rate in ipairs(rates) do
    local unit = self.sphere and RADIAN * self.sphere or self.scale and 1 / self.scale[k] or 1
    list[k] = { axis = k, rate = unit * rate }
  end
  return list
end

---A gradient in the user's coordinates from one in the kernel's.
---@param X Array
---@param slopes Array
---@return Array
function Frame:gradient(X, slopes)
  local gradient = arrays.zeros(X.rows, X.cols)
  for axis = 1, X.cols do
    for _, along in ipairs(self:rates(X, axis)) do
      arrays.place(gradient, along.rate * slopes:col(along.axis), 0, axis - 1, 1)
    end
  end
  return gradient
end

---The length along one of the user's axes of a unit of the kernel's; on a sphere, at the equator.
---@param axis integer
---@return number
function Frame:unit(axis)
  local squares = 0
  for _, along in ipairs(self:rates(arrays.zeros(1, 2), axis)) do
    squares = squares + (along.rate * arrays.ones(1))[1] ^ 2
  end
  return 1 / math.sqrt(squares)
end

---@return string for a printout, to follow other words
function Frame:describe()
  if self.sphere then return (", on a sphere of radius %.6g"):format(self.sphere) end
  local scales = {}
  for k = 1, self.scale and #self.scale or 0 do
    scales[k] = ("%.6g"):format(self.scale[k])
  end
  local turn = self.rotate and (", rotated by %.4g degrees"):format(self.rotate) or ""
  return (self.scale and ", scale " .. table.concat(scales, ", ") or "") .. turn
end

return Frame
