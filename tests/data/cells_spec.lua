-- What the cells of a delimited file mean.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local exact, near, raises, read = helpers.exact, support.near, support.raises, helpers.read

-- A column of these cells, beside one of whole numbers.
local function column(cells, options) return read("v\ti\n" .. table.concat(cells, "\t1\n") .. "\t1\n", options).v end

local function refused(cells, options, ...)
  local v = column(cells, options)
  assert.same(cells, table.move(v, 1, #v, 1, {}))
  raises(function() return v + 0 end, "'v'", ...)
end

describe("numbers", function()
  it("are the nearest doubles, as the C library finds them", function()
    local roll = helpers.dice(1)
    local cells = {
      "9007199254740993",
      "9007199254740993." .. ("0"):rep(900) .. "1",
      "1e23",
      "4503599627370497.5",
      "9223372036854776832",
      "9223372036854776833",
      "9999999999999999999e59",
      "1e-59",
      "0e40",
      "2.2250738585072011e-308",
      "4.9e-324",
      "2.4e-324",
      "1.7976931348623157e308",
      "1e999",
      "1e-99999999999",
      "-0",
      "0.000000000000000000000000001",
    }
    for _ = 1, 20000 do
      local digits = {}
      for i = 1, roll(22) do
        digits[i] = roll(10) - 1
      end
      table.insert(digits, roll(#digits + 1), ".")
      cells[#cells + 1] = ("%s%se%d"):format(roll(2) == 1 and "-" or "", table.concat(digits), roll(140) - 70)
    end
    local v = column(cells)
    for i, cell in ipairs(cells) do
      local expected = tonumber(cell:find "[.e]" and cell or cell .. ".0")
      assert(("%a"):format(v[i]) == ("%a"):format(expected), cell)
    end
  end)

  it("come in many spellings", function()
    near(
      column { "+1.", ".5", "1D2", "\u{2212}3", "-Inf", "1,234,567.5", "1'234.5", "1,000" },
      { 1, 0.5, 100, -3, -1 / 0, 1234567.5, 1234.5, 1000 },
      0
    )
    near(
      column { "0,5", "1.234,5", "1\u{A0}234,5", "1.001", "1,001", "1,5e3" },
      { 0.5, 1234.5, 1234.5, 1001, 1.001, 1500 },
      0
    )
    near(read("y\n1,5\n2\n").y, { 1.5, 2 }, 0)
    near(read("y\n1,5\n2,5\n", { decimal = "," }).y, { 1.5, 2.5 }, 0)
  end)

  it("are not guessed where a mark has two readings", function()
    refused({ "1,234", "5" }, nil, "1,234", "row 1", "decimal")
    refused({ "1.5", "2,5" }, nil, "2,5", "row 2", "decimal mark")
    refused({ "1.5" }, { decimal = "," }, "option")
    near(column({ "1,234" }, { decimal = "." }), { 1234 }, 0)
    near(column({ "1,234" }, { decimal = "," }), { 1.234 }, 0)
    local d, notes = read "a;b\n1.234;0,5\n"
    assert.equal(1234, d.a[1])
    assert.truthy(notes:find "thousands")
    assert.truthy(select(2, read "a;b\n1.234;5\n"):find "decimal")
  end)

  it("may be missing", function()
    local v = column { "1", "", "NA", "nan", "n/a", "#N/A", "Null", "-", "?", "***" }
    assert.equal("0x1p+0" .. (" NaN"):rep(9), table.concat(exact(v), " "))
    v = column({ "1", "-99.0", "lost", "7" }, { missing = { -99, "lost", "7" } })
    assert.same({ "0x1p+0", "NaN", "NaN", "NaN" }, exact(v))
  end)

  it(
    "may be missing in a spreadsheet's own language",
    function() assert.same(exact { 1, 0 / 0, 0 / 0, 0 / 0 }, exact(column { "1", "#NV", "#N/D", "#N/B" })) end
  )

  it("are missing where a spreadsheet or a program gave up", function()
    for text in
      ("-- --- – —— ******* #DIV/0! #VALUE! #NAME? #WERT! #¡REF! #ЗНАЧ! ##### Err:502"):gmatch "%S+"
    do
      assert.same({ text, exact { 1, 0 / 0, 3 } }, { text, exact(column { "1", text, "3" }) })
    end
  end)

  it("keep their spelling in a column of text, wherever its first word is", function()
    for _, cells in ipairs { { "low", "1.50", "8", "NA" }, { "1.50", "8", "NA", "low", "2" } } do
      refused(cells, { missing = { 8, 0, 6, 13 } }, "low")
    end
  end)

  it("raise for other text, with its row", function()
    for _, text in ipairs { "4.O", "1e", "0x10", "12%", "1,23,4", "--1", "1.2.3" } do
      refused({ "1", "2", text, "4" }, nil, text, "row 3", "missing")
    end
  end)
end)

describe("dates", function()
  local DAY = 1583020800 -- 1 March 2020

  it("come in many spellings", function()
    for text, seconds in pairs {
      ["2020-03-01"] = 0,
      ["2020/3/1"] = 0,
      ["01.03.2020"] = 0,
      ["1 March 2020"] = 0,
      ["Mar 1, 2020"] = 0,
      ["01-MAR-20"] = 0,
      ["2020-03"] = 0,
      ["29/2/2020"] = -86400,
      ["2/29/20"] = -86400,
      ["2020-03-01T01:02:03.25Z"] = 3723.25,
      ["2020-03-01 12:30 AM"] = 1800,
      ["2020-03-01 1:00:00 pm"] = 46800,
      ["2020-03-01 00:00-0130"] = 5400,
      ["2020-03-01 02:00:00 +02:00"] = 0,
      ["2020-03-01 00:00:01 UTC"] = 1,
    } do
      assert.same({ text, DAY + seconds, DAY + seconds }, { text, data.date(text), column { text, text }[2] })
    end
    near(column { "0:01", "23:59:59.5" }, { 60, 86399.5 }, 0)
    assert.equal(365.2425 * data.day, data.year)
  end)

  it("agree with the C library's calendar", function()
    local roll = helpers.dice(2)
    for _ = 1, 2000 do
      local seconds = roll(12e9) - 6000000000
      assert.equal(seconds, data.date(os.date("!%Y-%m-%d %H:%M:%S", seconds)))
    end
  end)

  it("take their order from the file or the option, never from a guess", function()
    assert.equal(DAY, column { "3/1/2020", "3/25/2020" }[1])
    assert.equal(DAY, column { "1/3/2020", "25/3/2020" }[1])
    assert.equal(DAY, column({ "3/1/2020" }, { dates = "mdy" })[1])
    assert.equal(DAY, data.date("1/3/2020", "dmy"))
    refused({ "3/1/2020" }, nil, "dates", "dmy")
    refused({ "20-03-01", "20-03-25" }, nil, "dates")
    refused({ "25/3/2020", "3/25/2020" }, nil, "row 2", "order")
    refused({ "25/3/2020" }, { dates = "mdy" }, "option")
    raises(function() data.date "1/3/2020" end, "dmy")
  end)

  it("may have a weekday or a final point, and times may be durations", function()
    near(column { "Thursday, March 4, 2021", "Thu 4 Mar 2021", "2021. 03. 04." }, data.ones(3) * 1614816000, 0)
    near(column { "23:59:59", "25:00:00", "100:00:00.5" }, { 86399, 90000, 360000.5 }, 0)
    refused({ "2021-03-04 25:00:00" }, nil, "row 1")
  end)

  it("are not guessed where a year of two digits may come first", function()
    local days = { "21/03/04", "21/03/05", "21/03/06" }
    refused(days, nil, "year first", "ymd")
    near(column(days, { dates = "ymd" }), { 1614816000, 1614902400, 1614988800 }, 0)
    assert.equal(data.date "2004-03-21", column(days, { dates = "dmy" })[1])
    assert.equal(data.date "2004-03-21", column { "21/03/04", "22/03/04", "22/03/05" }[1])
    assert.equal(data.date "1999-03-04", data.date("99-03-04", "ymd"))
  end)

  it("get a note if they are a spreadsheet's day numbers", function()
    local d, notes = read "Date,v\n43891,1\n43892,2\n"
    assert.truthy(notes:find "25569")
    assert.equal(DAY, (d.date[1] - 25569) * data.day)
  end)

  it("must exist", function()
    for _, text in ipairs { "2021-02-29", "2020-13-01", "2020-03-01 25:00", "2020-03-01 10:00 CET", "5" } do
      raises(function() data.date(text) end, text)
      refused({ "2020-03-01", text, "2020-03-02" }, nil, text, "row 2")
    end
  end)
end)

describe("a long column", function()
  it("keeps each text, among repeats that differ only in quotes or in their last byte", function()
    local roll, cells, wanted = helpers.dice(2), {}, {}
    local quotes = { { 'a""b', 'a""b' }, { '"a""b"', 'a"b' }, { '" a"', " a" }, { " a", "a" }, { "", "" } }
    for i = 1, 30000 do
      local text = ("w"):rep(roll(26)) .. roll(400)
      cells[i], wanted[i] = table.unpack(i % 3 == 0 and quotes[roll(#quotes)] or { text, text })
    end
    assert.same(wanted, table.move(column(cells), 1, #cells, 1, {}))
  end)

  it("reads each ISO date after the first as it would read it alone", function()
    local cells = { "2020-02-28", "2020-02-29", "2020-02-29T10:20:30", "2020-02-29 10:20:30Z", "2020-02-29 10:20" }
    table.move({ "2020-02-29T10:20:30.25", "2020-02-29T10:20:30+02:00", "2020-02-29T24:00:00" }, 1, 3, 6, cells)
    local v = column(cells)
    for i, cell in ipairs(cells) do
      assert.equal(data.date(cell), v[i])
    end
    helpers.is_nan(column({ "2020-02-28", "1900-01-01" }, { missing = "1900-01-01" })[2])
  end)
end)
