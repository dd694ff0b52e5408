-- Runs the specs inside Batten, from the project's root: build/batten tests/run.lua [busted's options] [PATH...]
-- (Debian's own `busted` command starts Lua 5.1.)

-- Notes are part of a solution, where specs can read them; printed, they would bury the results.
require "batten.internal"("base.note").listen(function() end)

-- Busted's plain output, closed by one line of totals. Its own exit status, the number of failures, wraps at 256.
package.preload["busted.outputHandlers.totals"] = function()
  return function(options)
    local handler = require "busted.outputHandlers.plainTerminal"(options)
    require("busted").subscribe({ "exit" }, function()
      local passed, failed = handler.successesCount, handler.failuresCount + handler.errorsCount
      local skipped = handler.pendingsCount > 0 and (", %d skipped"):format(handler.pendingsCount) or ""
      print(("\n%d passed, %d failed%s"):format(passed, failed, skipped))
      os.exit(failed == 0 and passed > 0, true)
    end)
    return handler
  end
end

require "tests.support" -- before busted, which forgets the modules that each spec file loads
require "busted.runner" { standalone = false, output = "totals" }
