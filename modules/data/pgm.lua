-- Netpbm's grey maps: "P5" or "P2", the width, the height and the level of white, then the pixels row by row, as
-- bytes or as text.
local check = require "base.check"
local image = require "data.image"
local input = require "data.input"
local native = require "data.native"
local note = require "base.note"

local pgm = {}

local IS_LITTLE_ENDIAN = string.pack("=I2", 1) == "\1\0"

---@param path string
---@param file file*
---@param rows number
---@param cols number
---@return Array levels a column per line of pixels
local function read_text(path, file, rows, cols)
  image.check_header(path, rows, cols, 2 * rows * cols - 1, input.left(file) or math.huge)
  local levels, count = native.read_plain(file, cols, rows)
  if not levels then
    local message = "%s is damaged or cut short: the pixel in row %.0f, column %.0f is no whole number"
    check.fail(message, path, count // cols + 1, count % cols + 1)
  end
  return levels
end

---@param path string
---@param file file*
---@param rows number
---@param cols number
---@param size integer of a level, in bytes
---@return Array levels a column per line of pixels
local function read_bytes(path, file, rows, cols, size)
  local needed, held = size * rows * cols, input.left(file) or math.huge
  image.check_header(path, rows, cols, needed, held)
  if held == needed + 1 and file:seek("cur", -1) and file:read(2) ~= "\r\n" then -- a header may end in CRLF
    file:seek("cur", -1)
  end
  local levels, why = native.read_binary(file, "u", size, IS_LITTLE_ENDIAN, cols, rows)
  if not levels then check.fail("cannot read %s: %s", path, why) end
  return levels
end

---@param path string
---@param options? table
---@return Array
function pgm.read(path, options)
  check.options("data.read of a .pgm file", options, {})
  local file <close>, magic = input.open(path, 2)
  if magic ~= "P5" and magic ~= "P2" then check.fail("%s is not a grey map: it does not start with P5 or P2", path) end
  local header = native.read_plain(file, 3)
  if not header then check.fail("%s: the header is damaged or cut short", path) end
  local cols, rows, white = header[1], header[2], header[3]
  if white < 1 or white > 65535 then check.fail("%s: the level of white must be 1 to 65535, not %.0f", path, white) end
  local levels = (magic == "P2" and read_text or read_bytes)(path, file, rows, cols, white > 255 and 2 or 1)
  if levels:max() > white then check.fail("%s is damaged: a pixel is above its level of white, %.0f", path, white) end
  if (file:read(4096) or ""):find(magic == "P2" and "^%s*[^%s#]" or ".") then
    note(("%s: passed over what follows the image's %.0f rows of %.0f pixels"):format(path, rows, cols))
  end
  return levels:t() / white
end

---@param path string
---@param value ArrayLike
function pgm.write(path, value)
  local pixels = image.pixels(path, value)
  local levels, size = native.image_levels(pixels)
  local header = ("P5\n%d %d\n%d\n"):format(pixels.cols, pixels.rows, size == 1 and 255 or 65535)
  require "data.save"(path, function(file) return file:write(header, levels) end)
end

return pgm
