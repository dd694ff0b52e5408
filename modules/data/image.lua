-- What the image formats share: the limits, and the checks of a matrix that is to be written.
local check = require "base.check"
local native = require "data.native"

local image = {}

local MOST_PIXELS, LONGEST_SIDE = 1 << 28, 1000000

---@param path string
---@param rows number
---@param cols number
function image.check_size(path, rows, cols)
  if rows == 0 or cols == 0 then check.fail("%s: the image is empty: %.0f rows of %.0f pixels", path, rows, cols) end
  if math.max(rows, cols) > LONGEST_SIDE or rows * cols > MOST_PIXELS then
    local message = "%s: the image has %.0f rows of %.0f pixels; the limit is %d pixels, and %d on a side"
    check.fail(message, path, rows, cols, MOST_PIXELS, LONGEST_SIDE)
  end
end

---Raises unless the image is within the limits and the file has the bytes that it needs at least.
---@param path string
---@param rows number
---@param cols number
---@param needed number
---@param held number
function image.check_header(path, rows, cols, needed, held)
  image.check_size(path, rows, cols)
  if needed > held then
    local message = "%s is cut short: its header claims %.0f rows of %.0f pixels, and only %.0f bytes follow"
    check.fail(message, path, rows, cols, held)
  end
end

---@param path string
---@param row integer
---@param col integer
---@param level number
local function refuse_pixel(path, row, col, level)
  local place = ("cannot write %s: the pixel in row %d, column %d"):format(path, row, col)
  if level ~= level then check.fail("%s is missing; fill it in, or write a .npy file", place) end
  local remedies = "write clip(A, 0, 1), or rescale with (A - A:min()) / (A:max() - A:min())"
  check.fail("%s is %g, and grey levels run from 0 to 1; %s", place, level, remedies)
end

---The value as a matrix that can be written.
---@param path string
---@param value ArrayLike
---@return Array
function image.pixels(path, value)
  local pixels = native.array(value)
  if not native.is_matrix(pixels) then
    check.fail("cannot write %s: an image is a matrix, not a vector of %d", path, #pixels)
  end
  image.check_size(path, pixels.rows, pixels.cols)
  local row, col, level = native.image_fault(pixels)
  if row then refuse_pixel(path, row, col, level) end
  return pixels
end

return image
