local helpers = require "tests.data.helpers"
local support = require "tests.support"
local workbook = require "tests.data.workbook"
local exact, near, raises, rows = helpers.exact, support.near, support.raises, workbook.rows

local NAN = 0 / 0
local function read(given, options) return helpers.read(workbook.bytes(given), options, "xlsx") end

describe("a workbook", function()
  it("is read by the rules of text, wherever its table lies", function()
    local sheet = rows {
      { "Tank 7" },
      {},
      { false, "site", "x", "y", false, '<c s="0"/>' },
      { false, false, "[m]", "[s]" },
      { false, "a, b", 0.1 + 0.2, "2.5" },
      { false, 'c\t"d"\ne', 1e-300 },
      { false, "f", '<c t="e"><v>#DIV/0!</v></c>', '<c t="b"><v>1</v></c>' },
      {},
      { "Source: a book" },
    }
    local d, notes = read { rows = sheet }
    assert.same({ "site", "x", "y" }, data.names(d))
    assert.same({ exact { 0.1 + 0.2, 1e-300, NAN }, exact { 2.5, NAN, 1 } }, { exact(d.x), exact(d.y) })
    assert.equal('c\t"d"\ne', d.site[2])
    assert.truthy(notes:find "sheet 'One'.*Tank 7.*units.*footer", notes)
  end)

  it("keeps its numbers, whatever decimal mark its texts have", function()
    local sheet = rows { { "x", "y" }, { 1.234, "2,5" }, { 5.678, "3,25" } }
    for _, options in ipairs { {}, { decimal = "," } } do
      near(data.matrix((read({ rows = sheet }, options))), { { 1.234, 2.5 }, { 5.678, 3.25 } }, 0)
    end
    near(read({ rows = rows { { "x" }, { 1.5 }, { 2 } } }, { decimal = "," }).x, { 1.5, 2 }, 0)
  end)

  it("does not take a text's comma for thousands because stored numbers have fractions", function()
    local given = { rows = rows { { "x" }, { 1.125 }, { "1,234" } } }
    raises(function() return read(given).x:sum() end, '"1,234" in row 2', "decimal")
    near(read(given, { decimal = "," }).x, { 1.125, 1.234 }, 0)
    near(read(given, { decimal = "." }).x, { 1.125, 1234 }, 0)
  end)

  it("has shared and rich texts, escapes, prefixes, and cells that do not give their place", function()
    local strings = "<si><r><t>CO</t></r><r><rPr/><t>2</t></r><rPh><t>no</t></rPh></si><si><t>a_x000A_b_x0000_</t></si>"
    local sheet = '<x:row><x:c t="s"><x:v>0</x:v></x:c><x:c t="str"><x:f>A1</x:f><x:v>n &amp; m</x:v></x:c></x:row>'
      .. '<row><c><f>1+1</f><v>2</v></c><c t="s"><v>1</v></c></row><row><c><f>A2</f><v/></c><c t="s"><v>0</v></c></row>'
    local d, notes = read { rows = sheet, strings = strings }
    assert.same({ exact { 2, NAN }, "a\nb_x0000_" }, { exact(d.CO2), d["n & m"][1] })
    assert.truthy(notes:find "no value was saved for 1 formula")
  end)

  it("has dates and times where its styles show them", function()
    local function value(format, days, book)
      local id, code = tonumber(format) or 164, format:gsub('"', "&quot;")
      local styles = '<numFmts><numFmt numFmtId="164" formatCode="%s"/></numFmts><cellStyleXfs><xf numFmtId="14"/>'
        .. '</cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="%d"/></cellXfs>'
      local sheet = rows { { "v", "n" }, { ('<c s="1"><v>%.17g</v></c>'):format(days), 7 } }
      local d = read { rows = sheet, styles = styles:format(code, id), book = book }
      assert.equal(7, d.n[1])
      return d.v[1]
    end
    for _, format in ipairs { "14", "22", "dd\\.mm\\.yyyy", "[$-409]mmm", "m/d/yy h:mm:ss.000;@", "h:mm" } do
      assert.equal(data.date "2021-03-04 08:00", value(format, 44259 + 1 / 3))
    end
    for _, format in ipairs { "2", "General", '0.0 "days"', "[Red]0.00", "0.00E+00", "0\\ \\m", 'General "h"' } do
      assert.equal(44259.5, value(format, 44259.5))
    end
    assert.same({ 34200, 129600, 1.5 }, { value("20", 9.5 / 24), value("[h]:mm", 1.5), value("mm:ss.0", 1.5 / 86400) })
    assert.equal(data.date "1900-02-28", value("14", 59))
    local from_1904 = '<workbookPr date1904="true"/><sheets><sheet name="One" r:id="r1"/></sheets>'
    assert.equal(data.date "1904-01-02", value("14", 1, from_1904))
  end)

  it("gives its first visible sheet, or one by name or number", function()
    local given = { rows = rows { { "a" }, { 1 } }, second = rows { { "b" }, { 2 } } }
    given.book = '<sheets><sheet name="Plot" r:id="r9"/><sheet name="Old" state="hidden" r:id="r1"/>'
      .. '<sheet name="New" r:id="r2"/></sheets>'
    local d, notes = read(given)
    assert.same({ 2, 1, 1 }, { d.b[1], read(given, { sheet = "old" }).a[1], read(given, { sheet = 2 }).a[1] })
    assert.truthy(notes:find "Old")
    raises(function() read(given, { sheet = "Nwe" }) end, "'New'")
    raises(function() read(given, { sheet = 1 }) end, "chart")
    raises(function() read(given, { separator = "," }) end, "separator")
  end)

  it("may have several tables on a sheet", function()
    local given = { rows = rows { { "x", "y" }, { 1, 2 }, {}, { "u", "v", "w" }, { 3, 4, 5 } } }
    raises(function() read(given) end, "2 tables")
    assert.same({ { "x", "y" }, 5 }, { data.names((read(given, { table = 1 }))), read(given, { table = 2 }).w[1] })
  end)

  local sound = workbook.bytes { rows = rows { { "x" }, { 12345 } } }
  local far = '<row><c r="XFD1"><v>1</v></c></row>' .. ("<row><c><v>1</v></c></row>"):rep(4000)
  for _, form in ipairs {
    { "cut short", sound:sub(1, -40) },
    { "damaged", (sound:gsub("12345", "12346")) },
    { "password", "\xD0\xCF\x11\xE0" },
    { "not a workbook", "x,y\n1,2\n" },
    { "no workbook", workbook.zip { { "a.txt", "a" } } },
    { "is empty", workbook.bytes {} },
    { "malformed", workbook.bytes { rows = "<row>" } },
    { "malformed", workbook.bytes { rows = ("<a>"):rep(200) .. ("</a>"):rep(200) } },
    { "malformed", workbook.bytes { whole = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>' } },
    { "lacks", workbook.bytes { rows = '<row><c t="s"><v>0</v></c></row>' } },
    { "out of order", workbook.bytes { rows = '<row><c r="B1"><v>1</v></c><c r="A1"><v>1</v></c></row>' } },
    { "edge", workbook.bytes { rows = '<row r="99999999"><c><v>1</v></c></row>' } },
    { "stray cells", workbook.bytes { rows = far } },
    { "2 GiB", workbook.bytes { claim = 3 << 30 } },
    { "200 times", workbook.bytes { claim = 1 << 30 } },
  } do
    it("is refused: " .. form[1], function()
      raises(function() helpers.read(form[2], nil, "xlsx") end, "file.xlsx", form[1])
    end)
  end

  it("is not written", function()
    raises(function() helpers.written({ 1 }, "xlsx") end, ".csv")
  end)
end)
