local lfs = require "lfs"
local support = require "tests.support"

describe("scripts/studies", function()
  for file in lfs.dir "scripts/studies" do
    local name = file:match "(.*)%.lua$"
    if name then
      local script = "scripts/studies/" .. file

      it("agrees with its lock: " .. name, function()
        local output, errors, status = support.run { "verify", script }
        assert.equal(0, status, output .. errors)
      end)

      it("makes a report with a figure: " .. name, function()
        support.temporary_folder(function(folder)
          local _, errors, status = support.run { "study", script, "--out", folder }
          assert.equal(0, status, errors)
          assert.truthy(support.read_file(folder .. "/report.html"):find "<svg")
        end)
      end)
    end
  end
end)
