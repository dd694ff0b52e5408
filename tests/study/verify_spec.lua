local places = require "tests.study.place"
local support = require "tests.support"
local with, holds = places.with, places.holds

local SCRIPT = [[study { %s cases = { k = { %s } }, run = function(case)
  local y = case.k * io.popen("cat scale"):read "n" * data.read("d.csv").x[1]
  data.write("kept.csv", data.table { { "y", { y } } })
  return { y = y, word = "w" }
end }]]

local function with_lock(options, use)
  with(SCRIPT:format(options, "1, 2"), function(place)
    place:expect(0, "echo 1 >scale; printf 'x\\n1\\n' >d.csv; $B study s.lua")
    use(place)
  end)
end

describe("batten verify", function()
  it("runs afresh, names each result beyond the tolerance, and changes nothing", function()
    with_lock("", function(place)
      local listing = "find . -type f ! -name scale | sort | xargs sha256sum"
      local before = place:expect(0, listing)
      holds(place:expect(0, "echo 1.0000009 >scale; $B verify s.lua"), "verified: 2 runs")
      local output, errors = place:expect(1, "echo 1.0000011 >scale; $B verify s.lua")
      holds(output, "k = 1, trial 1: y was 1, is 1.0000011", "k = 2, trial 1: y was 2, is 2.0000022")
      holds(errors, "2 differences")
      assert.equal(before, (place:expect(0, listing)))
    end)
  end)

  it("takes the study's tolerance, for all results or by name", function()
    for _, tolerance in ipairs { "tolerance = 0.1,", "tolerance = { 0, y = 0.1 }," } do
      with_lock(tolerance, function(place)
        place:expect(0, "echo 1.05 >scale; $B verify s.lua")
        place:expect(1, "echo 1.2 >scale; $B verify s.lua")
      end)
    end
  end)

  it("names changed inputs, and the cases and results that came or went", function()
    with_lock("", function(place)
      assert.equal("input d.csv has changed\n", (place:expect(1, "echo >>d.csv; $B verify s.lua")))
      place:script((SCRIPT:format("seed = 2,", "3, 2"):gsub("word", "other")))
      local output = place:expect(1, "$B verify s.lua")
      holds(output, "input s.lua has changed", "seed was 1, is 2", "'word' is no longer", "'other' is not in the lock")
      holds(output, "k = 1, trial 1: no longer in the study", "k = 3, trial 1: not in the lock")
      assert.is_nil(output:find "k = 2")
      holds(place:expect(1, "rm d.csv; $B verify s.lua"), "input d.csv is missing")
    end)
  end)

  it("refuses a lock that is missing, damaged or newer, and a newer one is not overwritten", function()
    with_lock("", function(place)
      local lock = place:read "s.out/lock.json"
      holds(select(2, place:expect(1, "$B verify s.lua --out none")), "`batten study` writes the lock")
      for text, message in pairs {
        [lock:sub(1, 200)] = "is not the lock of a study",
        [lock:gsub('"values"', '"other"', 1)] = "is damaged",
        [lock:gsub('"sha256"', '"other"', 1)] = "'inputs' is missing or wrong",
      } do
        place:write("s.out/lock.json", text)
        holds(select(2, place:expect(1, "$B verify s.lua")), message)
      end
      local newer = lock:gsub('"format": 1', '"format": 2')
      place:write("s.out/lock.json", newer)
      for _, verb in ipairs { "verify", "study" } do
        holds(select(2, place:expect(1, "$B " .. verb .. " s.lua")), "has format 2", "upgrade Batten")
      end
      assert.equal(newer, place:read "s.out/lock.json")
    end)
  end)

  -- Never rewrite this lock: it stands for those that users have.
  it("opens a lock of format 1", function()
    local output, errors, status = support.run "verify tests/study/format1/study.lua --out tests/study/format1"
    assert.equal(0, status, output .. errors)
    holds(output, "8 runs and 4 inputs")
  end)
end)
