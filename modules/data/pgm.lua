-- Netpbm's binary grey maps: "P5", the width, the height and the level of white, then the pixels row by row.
local check = require "base.check"
local native = require "data.native"

local pgm = {}

local LONGEST_HEADER = 65536

---@param path string
---@param options? table
---@return Array a row per line of pixels, from 0 for black to 1 for white
function pgm.read(path, options)
  check.options("data.read of a .pgm file", options, {})
  local file <close>, why = io.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file file*
  local header, fields, at = file:read(LONGEST_HEADER) or "", {}, 3
  if header:sub(1, 2) ~= "P5" then check.fail("%s is not a binary grey map: it does not start with P5", path) end
  while #fields < 3 do
    local digits, after = header:match("^%s*(%d+)()[%s#]", at)
    at = after or header:match("^%s*#[^\r\n]*()", at) or 0
    if at == 0 then check.fail("%s: the header is damaged or cut short", path) end
    fields[#fields + 1] = digits and tonumber(digits) + 0.0
  end
  local width, height, white = table.unpack(fields)
  if white < 1 or white > 65535 then check.fail("%s: the level of white must be 1 to 65535, not %.0f", path, white) end
  local size, left = white > 255 and 2 or 1, (file:seek "end" or 0) - at
  if width * height == 0 or width * height * size > left then
    check.fail(
      "%s is empty or cut short: its header claims %.0f by %.0f pixels, and it holds %d bytes",
      path,
      width,
      height,
      left
    )
  end
  file:seek("set", at)
  local pixels, failure = native.read_binary(file, "u", size, string.pack("=I2", 1) == "\1\0", width, height)
  if not pixels then check.fail("cannot read %s: %s", path, failure) end
  if pixels:max() > white then check.fail("%s is damaged: a pixel is above its level of white, %.0f", path, white) end
  return pixels:t() / white
end

---@param path string
function pgm.write(path) check.fail("%s: images cannot be written in this release; use .npy", path) end

return pgm
