local places = require "tests.study.place"
local with, holds = places.with, places.holds

local COUNTED = [[study { trials = 40, run = function(_, rng) count(); return { y = rng:normal() } end }]]

describe("a study resumes", function()
  it("after kill -9 during a run or the report, with its jobs gone and no finished run lost", function()
    with(
      [[local function stall(name)
        if flag(name) then os.execute("echo $PPID >pid; mv pid stalled") while true do os.execute "sleep 0.01" end end
      end
      study { trials = 8,
        run = function(case, rng) if case.trial == 6 then stall "run" end count(); return { y = rng:normal() } end,
        report = function() stall "report" end }]],
      function(place)
        local kill = [[{ $B study s.lua --jobs 1 & } && until [ -e stalled ]; do sleep 0.01; done
          until [ -e report ] || [ "$(cat s.out/.journal/* | grep -ao result | wc -l)" = 5 ]; do sleep 0.01; done
          kill -9 $!; wait
          while grep -qs '^State:.[RSD]' /proc/$(cat stalled)/status; do sleep 0.01; done; rm stalled]]
        place:expect(0, "touch run && " .. kill)
        assert.equal(5, place:counted())
        place:expect(0, "mv run report && " .. kill)
        assert.equal(3, place:counted())
        assert.is_false(place:has "s.out/results.csv")
        place:expect(0, "rm report && $B study s.lua")
        assert.equal(0, place:counted())
        place:expect(0, "$B study s.lua --out whole")
        place:assert_same_files("whole", "s.out")
      end
    )
  end)

  it("from a journal that is cut or damaged anywhere", function()
    local records = require "batten.internal" "study.records"
    local first = records.encode { "result", 1, "y", 0.5 }
    local bytes = first .. records.encode { "failure", 2, "text" }
    for at = 1, #bytes do
      local flipped = bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 4) .. bytes:sub(at + 1)
      for _, broken in ipairs { bytes:sub(1, at - 1), flipped } do
        local found = {}
        records.decode(broken, function(record) found[#found + 1] = record end)
        assert.same(at > #first and { { "result", 1, "y", 0.5 } } or {}, found)
      end
    end
  end)

  it("after the disk fills, in the journal or in the final files", function()
    with(COUNTED, function(place)
      place:expect(0, "$B study s.lua --out whole && rm count")
      local limited = "(ulimit -f 2; exec $B study s.lua --jobs 1)" -- 1,024 bytes
      holds(select(2, place:expect(1, limited)), "cannot write", "resumes")
      place:counted()
      local _, errors = place:expect(0, "$B study s.lua")
      local kept = tonumber(errors:match "(%d+) of 40 runs are already done")
      assert.is_true(kept >= 10)
      assert.equal(40 - kept, place:counted())
      place:assert_same_files("whole", "s.out")
      holds(select(2, place:expect(1, limited)), "cannot write")
      place:assert_same_files("whole", "s.out")
      place:expect(0, "$B study s.lua")
      assert.equal(0, place:counted())
      assert.equal("3\n", (place:expect(0, "ls s.out/.journal | wc -l"))) -- two of runs, and the writer's claim
    end)
  end)
end)

describe("old results are stale", function()
  local script = [[local m = require "m"
    study { trials = 2, run = function()
      count()
      local optional = io.open "optional"
      return { y = m + data.read("d.csv").x[1] + dofile "code.lua" + io.lines("lines", "n")() + (optional and 1 or 0) }
    end }]]

  it("after a change to the script, a module or a file, and not after a touch", function()
    with(script, function(place)
      local files = { ["m.lua"] = "return %d", ["d.csv"] = "x\n%d\n", ["code.lua"] = "return %d", lines = "%d" }
      for name, text in pairs(files) do
        place:write(name, text:format(0))
      end
      place:expect(0, "$B study s.lua && touch * && $B study s.lua")
      assert.equal(2, place:counted())
      local expected = 0
      files.optional = "%d"
      for name, text in pairs(files) do
        place:write(name, text:format(1))
        holds(select(2, place:expect(0, "$B study s.lua --jobs 1")), name .. " has changed")
        expected = expected + 1
        assert.same({ expected, expected }, place:results().y:totable())
      end
      place:script((script:gsub("y = m", "y = 10 + m")))
      place:expect(0, "$B study s.lua")
      assert.same({ 15, 15 }, place:results().y:totable())
    end)
  end)

  it("if an input changes while the study runs, even if it is then changed back", function()
    with(
      [[study { trials = 3, run = function(case)
        if case.trial == 2 and flag "edit" then os.execute "echo 22 >x" end
        return { y = io.lines("x", "n")() }
      end }]],
      function(place)
        holds(select(2, place:expect(1, "echo 1 >x; touch edit; $B study s.lua --jobs 1")), "x changed while")
        place:expect(0, "echo 1 >x; rm edit; $B study s.lua")
        assert.same({ 1, 1, 1 }, place:results().y:totable())
      end
    )
  end)

  it("but not because of files that the script makes for itself", function()
    with(
      [[study { trials = 3, run = function(case)
        local name = os.tmpname()
        data.write(name, data.table { { "x", { case.trial } } })
        local y = data.read(name).x[1]
        os.remove(name)
        return { y = y }
      end }]],
      function(place) holds(place:expect(0, "$B study s.lua && $B verify s.lua"), "3 runs and 1 input ") end
    )
  end)
end)
