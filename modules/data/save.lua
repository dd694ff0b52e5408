local atomic = require "data.atomic"
local check = require "base.check"
local native = require "data.native"

---Writes a file atomically through an open handle. `fill` returns what its last write did: a true value, or nil
---and a message. A failure to open, write or close raises. A name that ends in .gz gets a compressed file.
---@param path string
---@param fill fun(file: file*): any, string?
return function(path, fill)
  if path == "/dev/stdout" then -- opened afresh, a file that output is sent to would lose what it has
    local done, why = fill(io.stdout)
    return done or check.fail("cannot write %s: %s", path, why)
  end
  local open = path:lower():find "%.gz$" and native.create_packed or io.open
  atomic(path, function(temporary)
    local file <close>, why = open(temporary, "wb")
    if not file then return nil, why end
    local done, failure = fill(file)
    if not done then return nil, failure end
    return file:close()
  end)
end
