local atomic = require "batten.internal" "data.atomic"
local helpers = require "tests.data.helpers"
local lfs = require "lfs"
local support = require "tests.support"
local exact, near, raises = helpers.exact, support.near, support.raises
local read, written = helpers.read, helpers.written

describe("writing delimited text", function()
  it("uses few digits", function()
    assert.equal("0.1\n-1200\n1e-07\n1.5e+300\n0.00025\n", written { 0.1, -1200, 1e-7, 1.5e300, 25e-5 })
    assert.equal("NaN\n-Inf\n", written { 0 / 0, -1 / 0 })
    assert.equal("1\t2\n", written({ { 1, 2 } }, "tsv"))
  end)

  it("keeps every bit of every number", function()
    local rng = data.random(1)
    local v = rng:normal(20000) * 10 ^ (rng:uniform(20000) * 630 - 325)
    local tens = 10 ^ data.linspace(-99, 100, 200)
    for _, x in ipairs { v, rng:normal(20000), tens, tens * (1 - 2 ^ -53), 2 ^ data.linspace(-1074, 1023, 2098) } do
      local text, i = written(data.table { { "x", x } }), 0
      for line in text:sub(3):gmatch "[^\n]+" do
        i = i + 1
        assert(tonumber(line) + 0.0 == x[i], line)
      end
      assert.equal(table.concat(exact(x)), table.concat(exact(read(text).x)))
    end
  end)

  it("keeps any text, and lets none become a formula", function()
    local texts = { "plain", "=1+1", "+x", "-y", "@z", "'=a", " pad ", 'a "b", c', "two\nlines", "", "# mark", "é" }
    local text = written(data.table { { "=name", texts }, { "v", data.ones(#texts) } })
    assert.falsy(("\n" .. text):find '\n"?[-=+@]')
    local d = read(text)
    assert.same(texts, table.move(d["=name"], 1, #d, 1, {}))
  end)

  it("keeps names that look like data", function()
    for _, names in ipairs { { "1", "2" }, { "a, b", "NA" }, { "#", "x y" }, { "a;b" }, { "a b" }, { "t:", "v" } } do
      local pairs_of = {}
      for j, name in ipairs(names) do
        pairs_of[j] = { name, { 1.5, 2 } }
      end
      local d = read(written(data.table(pairs_of)))
      assert.same({ names, 2 }, { data.names(d), #d })
    end
  end)

  it("gives back random tables of numbers, gaps and text", function()
    local roll = helpers.dice(5)
    local texts = { "Ann", "b c", "m", "x,y", "3 of 4", "a;1", "note:", "#7", "End", "two\nlines", "12", "NA", "" }
    local numbers = { 1, -2.5, 1.234, 2020, 1e-9, 0 / 0 }
    for _ = 1, 150 do
      local rows, list = roll(6), {}
      for j = 1, roll(4) do
        local pool, column = roll(3) == 1 and texts or numbers, {}
        for i = 1, rows do
          column[i] = pool[roll(#pool)]
        end
        if pool == texts then column[roll(rows)] = "Bo" end
        list[j] = { ({ "t", "level", "a b", "x.1" })[j], column }
      end
      list[#list + 1] = { "last", data.ones(rows) * numbers[roll(#numbers)] }
      local text = written(data.table(list))
      local ok, d = pcall(read, text)
      assert(ok and written(d) == text, text)
    end
  end)

  it("goes to standard output in its turn", function()
    local output = support.run { "-e", "print 'a' data.write('/dev/stdout', { 1 }) print 'b'" }
    assert.equal("a\n1\nb\n", output)
  end)

  it("writes dates as dates", function()
    local text = "day,at\n1969-12-31,2020-03-01T00:00:00Z\nNaN,2020-03-01T10:20:30.123Z\n"
    local d = read(text)
    assert.equal(text, written(d))
    assert.equal("day\n1969-12-31\n", written(data.table { { "day", d.day:slice(1, 1) } }))
    d.day[1] = 1e300
    raises(function() written(d) end, "dates")
  end)
end)

describe(".npy", function()
  local function npy(descr, fortran, shape, body)
    local header = ("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"):format(descr, fortran, shape)
    return "\x93NUMPY\1\0" .. string.pack("<s2", header) .. body
  end
  local function load(...) return (read(npy(...), nil, "npy")) end

  it("reads each type and byte order", function()
    for _, descr in ipairs { "<f8", ">f8", "<f4", ">f4", ">i2", "<i4", "<i8", "=i1" } do
      local format = descr:gsub("f8", "d"):gsub("f4", "f")
      near(load(descr, "False", "2,", format:pack(-3) .. format:pack(100)), { -3, 100 }, 0)
    end
    near(load("<u4", "False", "", "\xFF\xFF\xFF\xFF"), { 2 ^ 32 - 1 }, 0)
    near(load("|b1", "False", "2,", "\0\1"), { 0, 1 }, 0)
    near(load("<f2", "False", "3,", "\0\x3C\0\xC1\1\0"), { 1, -2.5, 2 ^ -24 }, 0)
  end)

  it("reads both orders of a matrix", function()
    near(load("|u1", "False", "2, 3", "\1\2\3\4\5\6"), { { 1, 2, 3 }, { 4, 5, 6 } }, 0)
    near(load("|u1", "True", "2, 3", "\1\2\3\4\5\6"), { { 1, 3, 5 }, { 2, 4, 6 } }, 0)
  end)

  it("writes an aligned header and the exact values", function()
    for _, a in ipairs { data.random(1):normal(5, 3), data.random(2):normal(4), data.zeros(0) } do
      local bytes = written(a, "NPY")
      assert.equal(128, #bytes - 8 * a.rows * a.cols)
      assert.same(a:totable(), read(bytes, nil, "npy"):totable())
    end
  end)

  it("refuses what it cannot read", function()
    raises(function() load("<f8", "False", "99999999999, 99999999999", "") end, "cut short")
    raises(function() load("<f8", "False", "0, 99999999999999999", "") end, "file.npy", "claims an empty")
    raises(function() load("<c16", "False", "1,", "") end, "<c16")
    raises(function() load("|O", "False", "1,", "") end, "|O")
    raises(function() load("<f8", "False", "1, 1, 1", "") end, "3 dimensions")
    raises(function() load("<f8", "False", "-1,", "") end, "damaged")
    raises(function() read("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", nil, "npy") end, "limit")
    raises(function() read("\x93NUMPY\1\0\x50\0{", nil, "npy") end, "cut short")
    raises(function() read("x,y\n1,2\n", nil, "npy") end, "not a NumPy")
  end)
end)

describe("an atomic write", function()
  local function files_beside(path)
    local count = -2
    for _ in lfs.dir(path:match "^(.*)/") do
      count = count + 1
    end
    return count
  end

  it("leaves the old file, and nothing else, after a failure", function()
    support.with_file("csv", "old", function(path)
      raises(function()
        atomic(path, function(temporary)
          support.write_file(temporary, "half")
          error "my own words"
        end)
      end, "my own words")
      raises(function()
        atomic(path, function() return nil, "no luck" end)
      end, path, "no luck")
      assert.same({ "old", 1 }, { support.read_file(path), files_beside(path) })
    end)
  end)

  it("reports a disk that takes no more", function()
    support.with_file("csv", "old", function(path)
      local script = support.quote(("data.write(%q, data.ones(10000))"):format(path))
      local _, message, status =
        support.shell(("trap '' XFSZ; ulimit -f 4; %s -e %s"):format(support.quote(support.batten), script))
      assert.truthy(message:find("cannot write " .. path, 1, true))
      assert.same({ 1, "old", 1 }, { status, support.read_file(path), files_beside(path) })
    end)
  end)

  it("keeps permissions and links", function()
    support.with_file("csv", "old", function(path)
      assert(os.execute("chmod 640 " .. support.quote(path)))
      assert(lfs.link(path, path .. ".link", true))
      data.write(path .. ".link", { 1 })
      assert.same({ "1\n", "rw-r-----" }, { support.read_file(path), lfs.attributes(path, "permissions") })
    end)
  end)

  it("names a place that cannot be written", function()
    support.temporary_folder(function(folder)
      raises(function() data.write(folder .. "/none/a.csv", { 1 }) end, "none/a.csv", "No such file")
      raises(function() data.write(folder, { 1 }) end, "directory")
    end)
  end)
end)
