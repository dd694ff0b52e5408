local atomic = require "data.atomic"
local check = require "base.check"

---Writes a file atomically through an open handle. `fill` returns what its last write did: a true value, or nil
---and a message. A failure to open, write or close raises.
---@param path string
---@param fill fun(file: file*): any, string?
return function(path, fill)
  if path == "/dev/stdout" then -- opened afresh, a file that output is sent to would lose what it has
    local done, why = fill(io.stdout)
    return done or check.fail("cannot write %s: %s", path, why)
  end
  atomic(path, function(temporary)
    local file <close>, why = io.open(temporary, "wb")
    if not file then return nil, why end
    local done, failure = fill(file)
    if not done then return nil, failure end
    return file:close()
  end)
end
