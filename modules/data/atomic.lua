local check = require "base.check"
local native = require "data.native"

---Replaces a file in one step. `write` fills a temporary file beside it, which is flushed to the disk and
---renamed into place. If `write` raises, or returns nil or false and a message as Lua's io functions do, the
---temporary file is removed and the old one stays as it was. A device or a pipe is written directly.
---@param path string
---@param write fun(temporary_path: string): any, string?
return function(path, write)
  local function confirm(done, why)
    if not done and why then check.fail("cannot write %s: %s", path, why) end
  end
  local target, temporary = native.begin_write(require("data.watch").writing(path))
  confirm(target, temporary)
  if not temporary then return confirm(write(target)) end
  local _ <close> = setmetatable({}, { __close = function() os.remove(temporary) end })
  confirm(write(temporary))
  confirm(native.commit_write(temporary, target))
end
