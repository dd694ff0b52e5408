-- PNG images. The size is checked here, before libpng takes any memory for it.
local check = require "base.check"
local image = require "data.image"
local input = require "data.input"
local native = require "data.native"
local note = require "base.note"

local png = {}

local SIGNATURE, HEADER = "\x89PNG\r\n\x1A\n", ">c8 I4 c4 I4 I4 B B"
local CHANNELS = { [2] = 3, [4] = 2, [6] = 4 } -- by colour type; the others have one
local MOST_COMPRESSION = 1032 -- deflate spends at least two bits on 258 bytes

---@param path string
---@param options? table
---@return Array
function png.read(path, options)
  check.options("data.read of a .png file", options, {})
  local file <close>, start = input.open(path, HEADER:packsize())
  if start:sub(1, #SIGNATURE) ~= SIGNATURE then check.fail("%s is not a PNG image", path) end
  if #start < HEADER:packsize() then check.fail("%s is cut short: it ends within its header", path) end
  local _, _, chunk, cols, rows, depth, colour = HEADER:unpack(start)
  if chunk ~= "IHDR" then check.fail("%s is damaged: it does not start with its header", path) end
  local held = input.left(file) or math.huge
  image.check_header(path, rows, cols, depth / 8 * (CHANNELS[colour] or 1) * rows * cols / MOST_COMPRESSION, held)
  if not file:seek "set" then check.fail("cannot read %s: a PNG image must be a file, not a pipe", path) end
  local pixels, remark = native.read_png(file, rows, cols)
  if not pixels then check.fail("%s is damaged: %s", path, remark) end
  if remark then note(("%s: transparent pixels are read as the colours stored for them"):format(path)) end
  return pixels
end

---@param path string
---@param value ArrayLike
function png.write(path, value)
  local pixels = image.pixels(path, value)
  require "data.save"(path, function(file) return native.write_png(file, pixels) end)
end

return png
