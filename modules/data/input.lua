-- Files that are being read.
local check = require "base.check"
local native = require "data.native"

local input = {}

---Opens a file, or what it unpacks to if its name ends in .gz.
---@param path string
---@return file* file to be closed
function input.file(path)
  local file, why = io.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file file*
  if not path:lower():find "%.gz$" then return file end
  local _ <close> = file
  local unpacked, fault = native.unpack(file)
  if not unpacked then check.fail("%s %s", path, fault) end
  return unpacked
end

---Opens a file that is not empty.
---@param path string
---@param count integer
---@return file* file to be closed
---@return string start its first bytes, up to `count` of them
function input.open(path, count)
  local file = input.file(path)
  local start, failure = file:read(count)
  if not start then
    file:close()
    check.fail(failure and "cannot read %s: %s" or "%s is empty", path, failure)
  end
  return file, start
end

---@param file file*
---@return integer? bytes from here to the end; unknown for a pipe
function input.left(file)
  local here = file:seek()
  if not here then return nil end
  local size = file:seek "end"
  file:seek("set", here)
  return size - here
end

return input
