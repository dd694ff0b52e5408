-- Where the table lies in a delimited file, and how its fields are parted.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises, read = support.near, support.raises, helpers.read

describe("the same table", function()
  -- A name, the file, and words that the note must hold; without them there is no note.
  for _, form in ipairs {
    { "plain", "x,y\n1,0.5\n2,-4\n" },
    { "with a byte-order mark, quotes and mixed line ends", '\u{FEFF}"x","y"\r\n"1",0.5\r2,-4' },
    { "with semicolons and decimal commas", "x;y\n1;0,5\n2;-4\n" },
    { "with tabs and decimal commas", "x\ty\n1,0\t0,5\n2,0\t-4,0\n" },
    { "with bars", "| x | y |\n|---|---|\n| 1 | 0.5 |\n| 2 | -4 |\n", "line 2" },
    { "in aligned columns", "   x      y\n   1    0.5\n   2\t  -4  \n" },
    { "with remarks after its rows", "x y\n1 0.5 # first\n2 -4\n" },
    { "with padding", " x , y\n 1 ,\t0.5\n2\u{A0}, -4 \n" },
    { "with a trailing separator on the rows only", "x,y\n1,0.5,\n2,-4,\n" },
    { "with a trailing separator on the names only", "x,y,\n1,0.5\n2,-4\n" },
    { "away from the sheet's corner", ",,\n,x,y\n,1,0.5\n,2,-4\n" },
    { "with a declared separator", "sep=|\nx|y\n1|0.5\n2|-4\n" },
    { "under a title", "Tank 7, north side\nx,y\n1,0.5\n2,-4\n", "preamble", "Tank 7" },
    { "under keys and values", "Rows,2\nBy,Ann\n\nx,y\n1,0.5\n2,-4\n", "preamble" },
    { "under padded keys and values", "Rows,2,\nDay,2020-01-01,\nn,x,y\na,1,0.5\nb,2,-4\n", "preamble" },
    { "under a long preamble", ("gain: 3\nsome words here\n"):rep(400) .. "x y\n1 0.5\n2 -4\n", "to line 800" },
    { "under group names", "Site,,Depth\nn,x,y\na,1,0.5\nb,2,-4\n", "Site" },
    { "with units", "x,y\ns,kg/m³\n1,0.5\n2,-4\n", "units", "line 2" },
    { "with units in brackets", "n,x,y\n,(furlong),[-]\na,1,0.5\nb,2,-4\n", "units" },
    { "with dashes for units", "x,y\n-,-\n1,0.5\n2,-4\n", "units" },
    { "with names and units in comments", "# A run\n# x y\n# [s] [m]\n1 0.5\n2 -4\n", "units" },
    { "with commented names above its units", "# x y\ns m\n1 0.5\n2 -4\n", "units" },
    { "with a name on each line", "Two holes\n2\nx\ny\n1 0.5\n2 -4\n", "Two holes" },
    { "with a name on each line, after a grid's size", "Grid\n2 2 1 1\nx\ny\n1 0.5\n2 -4\n", "Grid" },
    { "between rules", "-------\nx   y\n--- ---\n1   0.5\n2   -4\n-------\n", "footer" },
    { "under a banner", "########\n*******\nx,y\n1,0.5\n####\n2,-4\n", "1 comment" },
    { "with a row commented out", "x,y\n1,0.5\n# 7,8\n2,-4\n", "1 comment" },
    { "with comments and empty rows", 'x,y\n1,0.5\n# it"s fine\n\n,\n#checked\n2,-4\n', "2 comments", "2 empty rows" },
    { "with empty rows at its end", "x,y\n1,0.5\n2,-4\n\n,\n" },
    { "with a footer", "x,y\n1,0.5\n2,-4\n\nSource: a book, 1999\nEnd\n", "footer", "line 5" },
    { "with a padded footer", "n,x,y\na,1,0.5\nb,2,-4\n,,\nProvisional,,\n", "Provisional" },
    { "with a count at its end", "x y\n1 0.5\n2 -4\nRows: 2\n", "footer" },
    { "with totals", "x,y\n1,0.5\n2,-4\nTotal,-3.5\n", "Total" },
    { "with totals under labels", "n,x,y\na,1,0.5\nb,2,-4\nSum,3,-3.5\nMean,1.5,-1.75\n", "Sum" },
    { "with statistics", "n,x,y\na,1,0.5\nb,2,-4\nMean,1.5,-1.75\nStd. dev.,0.7,3.2\nN,2,2\n", "Mean", "to line 6" },
    { "with DOS's end-of-file mark", "x,y\r\n1,0.5\r\n2,-4\26" },
    { "with quoted numbers", 'x,y\n"1","0,5"\n"2" ,"-4"\n' },
    { "with control characters in its text", "x,n,y\n1,a\1b\vc\fdefghijk,0.5\n2,\8,-4\n" },
    { "with row names", "x y\nfirst 1 0.5\nsecond 2 -4\n" },
    { "with other separators in its text", 'x,n,y\n1,a;b|c 3 4,0.5\n2,"d,""e""\n5,6",-4\n' },
    { "with stray quotes in its text", 'x,n,y\n1,5" nail,0.5\n2,"Big" Jim,-4\n' },
  } do
    it(form[1], function()
      local d, notes = read(form[2])
      near({ d.x, d.y }, { { 1, 2 }, { 0.5, -4 } }, 0)
      if #form == 2 then assert.equal("", notes) end
      for i = 3, #form do
        assert.truthy(notes:find(form[i], 1, true), notes)
      end
    end)
  end
end)

describe("no row is lost", function()
  for _, form in ipairs {
    { "without names", "1,2\n3,4\n5,6\n" },
    { "without names, when the first has a label", "p1,2,3\n3,4,5\n5,6,7\n" },
    { "when the first is missing", "x,y\nNA,NA\n3,4\n5,6\n" },
    { "when the first has text for a number", "n,y\nAnn,lost\nBo,4\nCy,6\n" },
    { "when the first two have", "n,x,y\nAnn,NA,?\nBo,lost,gone\nCy,6,7\n" },
    { "when text follows a faulty first row", "x,y\n1,lost\nbad,worse\n5,6\n" },
    { "when the last has no number", "n,y\nAnn,1\nBo,4\nCy,\n" },
    { "when the last is mistyped", "y\n1\n2\n3.O\n" },
    { "when labels follow a number", "id,n\n1,a\nb,c\nd,e\n" },
    { "when one is called Total", "n,y\nShell,1\nBP,4\nTotal,9\n" },
    { "when the last are named like statistics", "n,y\nND,1\nSD,4\nMax,4\n" },
    { "when one starts with a hash", "x,y\n#N/A,1\n#DIV/0!,4\n#3,6\n" },
    { "when labels start like comments", "# version, 2\nitem,y\n% fat,1\nash,4\n# of runs,6\n" },
    { "when the first has dashes for a number", "x,y\n1,---\n3,4\n5,6\n" },
    { "when the first begins with the number of columns", "x y\n2 5\nlow 1\nlow 2\n" },
    { "in a table of text", "a,b\nc d,e\nf,g\nh,i\n" },
    { "in a single column with empty quotes", 'y\n1\n""\n3\n' },
  } do
    it(form[1], function() assert.equal(3, #read(form[2])) end)
  end
end)

describe("names", function()
  local function names(...) return data.names((read(...))) end

  it("are made up where there are none", function()
    assert.same({ "V1", "V2" }, names "1 2\n3 4\n")
    assert.same({ "V1", "x" }, names ",x\n0,5\n1,6\n")
    raises(function() return read("1,2\n3,4\n").x end, "no line of names")
  end)

  it("may be years, quoted numbers, or hold spaces", function()
    assert.same({ "land", "2019", "2020" }, names "land,2019,2020\nPeru,1,2\n")
    assert.same({ "400", "450" }, names '"400","450"\n1,2\n')
    assert.same({ "t (s)", "h (m)" }, names "t (s) h (m)\n1 2\n3 4\n")
    assert.same({ "Air temp", "Wind speed" }, names "Air temp   Wind speed\n1   2\n3   4\n")
  end)

  it("may look like units themselves, above commented units", function()
    assert.same({ "YY", "MM", "WSPD" }, names "#YY MM WSPD\n#yr mo m/s\n2020 3 4.5\n2020 4 5.5\n")
    assert.same({ "T", "H" }, names "# A run\n# T H\n# K m\n1 2\n3 4\n")
    assert.same({ "s", "x" }, names "# my data\ns x\n1 2\n3 4\n")
  end)

  it("follow the options", function()
    assert.same({ "400", "450" }, names("400,450\n1,2\n", { header = true }))
    assert.equal("x", read("x,y\n1,2\n", { header = false })[1][1])
    assert.same({ "x", "y" }, names("7,8,9\nx,y\n1,2\n", { skip = 1 }))
    assert.same({ "x", "y" }, names("x:y\n1:20\n", { separator = ":" }))
  end)

  it("may stand alone", function()
    local d, notes = read "x,y\n"
    assert.same({ 0, 0 }, { #d, #d.y })
    assert.truthy(notes:find "no rows")
  end)
end)

describe("a broken file", function()
  for _, form in ipairs {
    { "a long row", "x,y\n1,2\n3,4,5\n6,7\n", "line 3", "3 fields", "2 columns" },
    { "a short first row", "x,y,z\n1,2\n3,4,5\n6,7,8\n", "line 2" },
    { "a short first row with a label", "n,y,z\nAnn,2\nBo,4,5\nCy,7,8\n", "line 2" },
    { "a short first row without names", "1 2\n3 4 5\n6 7 8\n", "line 1" },
    { "a first row with a word too many", "1 2 oops\n3 4\n5 6\n7 8\n", "line 1" },
    { "a short first row between spaces", "n y z\nAnn 2\nBo 4 5\nCy 7 8\n", "line 2" },
    { "a long first row that starts with text", "x,y\nbad,2,3\n4,5\n6,7\n", "line 2" },
    { "a last row cut short", "x,y,z\r\n1,2,3\r\n4,5,6\r\n7,8", "line 4" },
    { "too few names", "x,y\n1,2,5\n2,3,5\n", "2 names", "3 fields" },
    { "a smaller table above", "a,b\n1,2\n\nx,y,z\n1,2,3\n4,5,6\n", "line 4", "2 tables" },
    { "an open quote", 'x,y\n1,"2\n3,4\n', "line 2", "quote" },
    { "a quote that would swallow rows", 'x,n\n1,"a\n2,b\n3,"c"\n', "line 2", "quote" },
    { "one column or two", "y\n1,5\n2,25\n", "decimal", "separator" },
    { "nothing", "", "empty" },
    { "only comments", "# one\n\n# two\n", "comments" },
    { "another encoding", "x,n\n1,caf\xE9\n", "line 2", "encoding" },
    { "a surrogate", "x,n\n1,\xED\xA0\x80\n", "line 2", "encoding" },
    { "UTF-16", "x\0\n\0001\0\n\0", "utf-16" },
    { "a workbook under another name", "PK\3\4\20\0\0\0", "line 1", ".xlsx" },
    { "too many columns", ("1,"):rep(1000001), "1000000 columns" },
  } do
    it("is named: " .. form[1], function()
      raises(function() read(form[2]) end, "file.csv", table.unpack(form, 3))
    end)
  end

  it("never crashes the reader, or fails without naming the file", function()
    local roll = helpers.dice(11)
    local pieces = { "1", "2.5", "3,", ",", ";", "\t", " ", "\n", "\n", "\r", '"', "#", "x", "Total", "-", "é", ":" }
    for _ = 1, 1500 do
      local text = {}
      for i = 1, roll(30) do
        text[i] = pieces[roll(#pieces)]
      end
      local bytes = table.concat(text)
      local ok, result = pcall(read, bytes, { header = ({ true, false })[roll(6)] })
      assert(ok or result:find "file%.csv: ", ("%q: %s"):format(bytes, result))
      for _, column in pairs(ok and result or {}) do
        assert(#column == #result, bytes)
      end
    end
  end)
end)

describe("data.read", function()
  it("converts a named encoding", function()
    assert.equal("café", read("x,n\n1,caf\xE9\n", { encoding = "latin1" }).n[1])
    near(read("\xFF\xFEx\0\n\0007\0", { encoding = "utf-16" }).x, { 7 }, 0)
    assert.equal("abc", read("x,n\n1,abc", { encoding = "windows-1258" }).n[1])
    raises(function() read("x\n1\n", { encoding = "klingon" }) end, "unknown encoding")
    raises(function() read("x\n\xE9\n", { encoding = "ascii" }) end, "line 2", "ascii")
  end)

  it("checks its arguments", function()
    raises(function() read("1\n", { seperator = "," }) end, "separator")
    raises(function() read("1\n", { separator = ",," }) end, "one character")
    raises(function() read("1\n", { dates = "ydm" }) end, "dmy")
    raises(function() read("1\n", { missing = { {} } }) end, "missing")
    raises(function() data.read() end, "path")
    raises(function() data.read "no-such-file.csv" end, "no-such-file.csv", "No such file")
    raises(function() read("", nil, "JPG") end, "image is not supported")
    raises(function() read("", nil, "xls") end, "CSV")
  end)

  it(
    "reads a pipe",
    function()
      assert.equal(
        "[1, 2]\n",
        (
          support.shell(
            ("cat | %s -e %s"):format(support.quote(support.batten), support.quote "print(data.read('/dev/stdin').x)"),
            "x\n1\n2\n"
          )
        )
      )
    end
  )

  it("does not split ragged rows at the spaces in their dates", function()
    local rows = "1,3/14/21 1:00 PM,2.5,Logged\n2,3/14/21 2:00 PM,2.6,\n3,3/14/21 3:00 PM,2.6\n"
    raises(function() read("Logger\nn,time,v,event\n" .. rows) end, "line 5", "3 fields")
  end)

  it("tells a damaged file from one in another encoding", function()
    raises(function() read "x,y\n1,2\n3,4\n\0\0\0" end, "line 4", "damaged")
  end)

  it("refuses a line past the limits", function()
    raises(function() read("x\n1\n" .. ("12345678"):rep(8 << 20) .. "9\n2\n") end, "line 3", "64 MiB")
    raises(function() read(("1,"):rep(1000000) .. "1\n", { separator = "," }) end, "1000000 columns")
  end)

  it("leaves the collector as it was", function()
    read "n\na\n"
    assert.is_true(collectgarbage "isrunning")
    collectgarbage "stop"
    read "n\na\n"
    local is_running = collectgarbage "isrunning"
    collectgarbage "restart"
    assert.is_false(is_running)
  end)

  it("reads a large file in parts, though quoted lines look like rows", function()
    local n, lines = 30000, { "i,note,y" }
    for i = 1, n do
      lines[i + 1] = ('%d,"é%s",%d.5%s'):format(i, ("\n7,x,8"):rep(12), i, i % 1000 == 1 and "\n" or "")
    end
    local d = read(table.concat(lines, "\n"))
    assert.same({ n, n, 0 }, { #d, #d.note, (d.y - data.linspace(1, n, n) - 0.5):norm() })
    lines[n // 2] = "1,2"
    raises(function() read(table.concat(lines, "\n")) end, "line " .. 2 + (n // 2 - 2) * 13 + 15 .. " ")
  end)
end)
