local places = require "tests.study.place"
local support = require "tests.support"
local with, holds = places.with, places.holds

describe("batten study", function()
  it("runs every combination, with noise that depends on the seed and the trial alone", function()
    with(
      [[study { seed = 7, trials = 2, cases = { n = data.vector { 3, 1 }, kind = { "b", "a" } },
        run = function(case, rng)
          return { z = rng:normal(), big = case.n > 2, word = case.kind .. case.trial,
            odd = case.n == 1 and 1 / 0 or nil }
        end,
        report = function(results, summary)
          data.write("given.csv", results); data.write("summary.csv", summary) end }]],
      function(place)
        place:expect(0, "$B study s.lua")
        local d, z1, z2 = place:results(), data.random(7, 1):normal(), data.random(7, 2):normal()
        assert.same({ "kind", "n", "trial", "big", "odd", "word", "z" }, data.names(d))
        assert.equal("b1 b2 b1 b2 a1 a2 a1 a2", table.concat(d.word, " "))
        assert.same({ 3, 3, 1, 1, 3, 3, 1, 1 }, d.n:totable())
        assert.same({ 1, 1, 0, 0, 1, 1, 0, 0 }, d.big:totable())
        assert.same({ z1, z2, z1, z2, z1, z2, z1, z2 }, d.z:totable())
        assert.is_true(d.odd[1] ~= d.odd[1] and d.odd[3] == math.huge)
        assert.equal(place:read "s.out/results.csv", place:read "given.csv")
        local summary = data.read(place.folder .. "/summary.csv")
        support.near(summary.z, data.ones(4) * (z1 + z2) / 2, 1e-15)
        support.near(summary.z_se, data.ones(4) * math.abs(z1 - z2) / 2, 1e-15)
        place:expect(0, "$B verify s.lua")
      end
    )
  end)

  it("gives a vector a column for each element, and the report a matrix", function()
    with(
      [[study { trials = 2, cases = { n = { 11, 2 } }, tolerance = { at = math.huge },
        run = function(case)
          if case.n == 2 then return data.vector { case.trial } end
          return { curve = case.trial * data.linspace(1, case.n, case.n), at = { clock() } }
        end,
        report = function(_, summary) data.write("both.npy", data.stack { summary.curve, summary.curve_se }) end }]],
      function(place)
        place:expect(0, "$B study s.lua --jobs 2")
        local d, both = place:results(), data.read(place.folder .. "/both.npy")
        assert.same({ "curve[9]", "curve[10]", "curve[11]", "value[1]" }, table.move(data.names(d), 12, 15, 1, {}))
        support.near(d.curve:row(2), data.linspace(2, 22, 11), 0)
        support.near({ both:get(1, 10), both:get(3, 10), d.value:get(4, 1) }, { 15, 5, 2 }, 1e-14)
        assert.equal(22, d.curve:missing():sum())
        place:expect(0, "$B verify s.lua")
      end
    )
  end)

  it("reads relative to the script, writes relative to the user, and locks no path of the machine", function()
    with(
      [[local m, d = require "m", data.read "d.csv"; print "loaded"
      study { cases = { k = { 1, 2 } }, run = function() return { y = m + d.x[1] } end }]],
      function(place)
        place:write("m.lua", "return 10")
        place:write("d.csv", "x\n5\n")
        local output = place:expect(0, 'mkdir far && cd far && $B study --jobs=2 "$PWD/../s.lua" --out a/b')
        assert.equal(1, select(2, output:gsub("loaded", "")))
        assert.same({ 15, 15 }, place:results("far/a/b").y:totable())
        local lock = place:read "far/a/b/lock.json"
        for hash in place:expect(0, "sha256sum s.lua m.lua d.csv"):gmatch "(%x+)  " do
          holds(lock, hash)
        end
        assert.is_nil((lock .. place:read "far/a/b/report.html"):find(place.folder, 1, true))
      end
    )
  end)

  it("lets no run see what another did", function()
    with(
      [[local calls, list, v, shared, d = 0, { 1 }, data.zeros(2), data.random(3), data.table { { "x", { 1 } } }
      local object, file = setmetatable({}, { __index = { n = 0 } }), io.open "s.lua"
      local first = math.random(1000)
      study { cases = { k = { 1, 2, 3, 4 } }, run = function()
        calls, total, list[#list + 1], v[1], object.n = calls + 1, (total or 0) + 1, 1, v[1] + 1, object.n + 1
        d.x[1] = d.x[1] + 1
        d.y, string.extra = d.x * #data.names(d), (string.extra or 0) + 1
        local order, m = "", require "m"
        m.n = m.n + 1
        for key in pairs { pear = 1, fig = 1, plum = 1, apple = 1, 5 } do order = order .. key end
        return { state = table.concat({ calls, total, #list, v[1], object.n, d.y[1], string.extra,
          m.n, file:read(5), order }, " "),
          draw = shared:uniform() + math.random() + first }
      end }]],
      function(place)
        place:write("m.lua", "return { n = 0 }")
        place:expect(0, "$B study s.lua --jobs 1 && $B study s.lua --jobs 3 --out three")
        local d = place:results()
        for row = 1, 4 do
          assert.equal("1 1 2 1.0 1 2.0 1 1 local 1applefigpearplum", d.state[row])
          assert.equal(d.draw[1], d.draw[row])
        end
        place:assert_same_files("s.out", "three")
      end
    )
  end)

  it("gives a run the study's threads, whatever the jobs and the machine", function()
    local script = [[study { threads = %d, trials = 2, run = function()
      return { threads = require("batten.internal")("study.native").threads(%d) } end }]]
    for threads = 1, 2 do
      with(script:format(threads, threads), function(place)
        place:expect(0, "OMP_NUM_THREADS=4 $B study s.lua --jobs 1")
        assert.same({ threads, threads }, place:results().threads:totable())
      end)
    end
  end)

  it("starts as many jobs as the cores can hold", function()
    with([[count(); study { threads = 2, trials = 9, run = function() return {} end }]], function(place)
      place:expect(0, "$B study s.lua --threads 7")
      assert.equal(1 + 3, place:counted())
    end)
  end)

  it("reports runs that raise or die, finishes the others, and tries only those again", function()
    with(
      [[study { cases = { how = { "raise", "fine", "exit", "kill", "list", "last" } }, run = function(case)
        count()
        if flag "mended" then return { y = 2 } end
        if case.how == "raise" then error "no <good>" end
        if case.how == "exit" then os.exit(0) end
        if case.how == "kill" then os.execute "kill -9 $PPID" end
        return { y = case.how == "list" and {} or 1 }
      end }]],
      function(place)
        local _, errors = place:expect(1, "$B study s.lua --jobs 1")
        holds(errors, 'how = "raise", trial 1: s.lua:4: no <good>', "4 of 6 runs failed", "result 'y' must be a number")
        holds(errors, 'how = "exit", trial 1: its process exited with status 0', "signal 9")
        holds(place:read "s.out/report.html", "no &lt;good&gt;")
        assert.equal(1, place:results().y[6])
        assert.equal(6, place:counted())
        holds(place:expect(1, "$B verify s.lua"), 'how = "raise", trial 1: fails')
        place:expect(0, "rm count && touch mended && $B study s.lua")
        assert.equal(4, place:counted())
        assert.same({ 2, 1, 2, 2, 2, 1 }, place:results().y:totable())
      end
    )
  end)

  it("keeps the results when the report raises", function()
    with(
      [[study { run = function() return { y = 1 } end, report = function(r) print "so far"; print(r.z) end }]],
      function(place)
        local _, errors = place:expect(1, "$B study s.lua")
        holds(errors, "the report failed: s.lua:1:", "no column 'z'")
        holds(place:read "s.out/report.html", "so far", "The report stopped here")
        assert.equal(1, place:results().y[1])
      end
    )
  end)

  it("puts text, tables and figures in the page in order, and users' text stays text", function()
    with(
      [[local evil = "</pre><script>alert(1)</script>%s\"&"
      study { title = evil, description = evil, trials = 30, cases = { [evil] = { evil, "=1+1" } },
        run = function() return { [evil .. "2"] = evil } end,
        report = function(results)
          io.write("one ", evil, "\255\n")
          plot { plot.line({ 1, 2 }, { 1, 2 }, { label = evil }), title = evil }
          io.stdout:write "two\n"
          print(results)
          plot { plot.points({ 1, 2 }, { 1, 2 }), file = "also.svg" }
          print "three"
        end }]],
      function(place)
        holds(place:expect(0, "$B study s.lua"), "one </pre>", "two", "three")
        local page = place:read "s.out/report.html"
        assert.truthy(page:find "one &lt;/pre&gt;.-<svg.-two.-<table>.->17<.-<svg.-three.-<h2>Results")
        assert.is_nil(page:find "<script" or page:find "src=" or page:find "href=['\"][^#]")
        assert.truthy(utf8.len(page) and place:has "also.svg")
        holds(place:read "s.out/results.csv", "'=1+1")
      end
    )
  end)

  it("shows its progress on a terminal", function()
    with(
      [[study { trials = 2, run = function(case)
      while case.trial == 2 and not flag "go" do os.execute "sleep 0.02" end
      return {} end }]],
      function(place)
        local status = require "tests.interp.terminal"(place.folder, "study s.lua --jobs 1", function(terminal)
          terminal:expect "study 1 of 2"
          terminal:press "\3"
          terminal:expect "interrupted"
        end)
        assert.equal(130, status)
        holds(select(2, place:expect(0, "touch go && $B study s.lua")), "1 of 2 runs are already done")
      end
    )
  end)

  it("refuses a bad command or script, and writes nothing", function()
    with("", function(place)
      for words, message in pairs {
        ["study"] = "needs one FILE",
        ["verify a b"] = "needs one FILE",
        ["study s.lua --jobs 0"] = "--jobs needs a whole number",
        ["study s.lua --out"] = "--out needs a folder",
        ["study s.lua --fast"] = "unknown option",
      } do
        holds(select(2, place:expect(2, "$B " .. words)), message)
      end
      holds(select(2, place:expect(1, "$B study none/x.lua")), "cannot read none/x.lua")
      holds(select(2, place:expect(1, "$B study s.lua")), "holds no study")
      place:script "for _ = 1, 2 do study { run = print } end"
      holds(select(2, place:expect(1, "$B study s.lua")), "one study")
      assert.is_false(place:has "s.out")
      place:script "study { cases = { t = { clock() } }, run = print }"
      holds(select(2, place:expect(1, "$B study s.lua")), "gave another study")
      place:script "local next_one = coroutine.wrap(print); study { run = function() next_one() end }"
      holds(select(2, place:expect(1, "$B study s.lua")), "share a coroutine")
      holds(select(2, place:expect(1, "$B study s.lua --out s.lua/x")), "cannot make the folder")
      assert.is_false(place:has "s.out/lock.json")
    end)
  end)
end)

describe("study{}", function()
  it("runs on the spot in a plain script, and saves nothing", function()
    with([[study { cases = { k = { 2, 3 } }, run = function(case) return { y = case.k ^ 4 } end }]], function(place)
      local output, errors = place:expect(0, "$B s.lua")
      holds(output, "16", "81")
      holds(errors, "batten study FILE")
      assert.is_false(place:has "s.out")
    end)
  end)

  it("refuses a bad declaration", function()
    for message, declaration in pairs {
      ["did you mean 'trials'"] = { trails = 3 },
      ["trials must be a whole number"] = { trials = 0 },
      ["seed must be a whole number"] = { seed = 0.5 },
      ["must name lists"] = { cases = { 1, 2 } },
      ["one or more values"] = { cases = { n = 5 } },
      ["has a gap"] = { cases = { n = { 1, nil, 3 } } },
      ["cases.f[1] must be a number"] = { cases = { f = { print } } },
      ["lists 1 twice"] = { cases = { n = { 1, 1.0 } } },
      ["'trial' cannot"] = { cases = { trial = { 1 } } },
      ["the limit is 1000000"] = { trials = math.maxinteger, cases = { n = { 1, 2 } } },
      ["tolerance must be"] = { tolerance = -1 },
      ["`report` must be"] = { report = 1 },
      ["`title` must be"] = { title = false },
      ["`run` must be"] = { run = 1 },
    } do
      declaration.run = declaration.run or print
      support.raises(function() study(declaration) end, "study_spec.lua:", message)
    end
  end)
end)
