-- Binary files that are being read.
local check = require "base.check"

local input = {}

---Opens a file that is not empty.
---@param path string
---@param count integer
---@return file* file to be closed
---@return string start its first bytes, up to `count` of them
function input.open(path, count)
  local file, why = io.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file file*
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
