-- Files that are not one delimited table.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises, read = support.near, support.raises, helpers.read

describe("a file of several tables", function()
  local jcamp = "##TITLE=%s\n##XYPOINTS=(XY..XY)\n%s##END=\n"
  local potentiostat = "EXPLAIN\nTAG\tCV\nOCVCURVE\tTABLE\t2\n\tPt\tT\tOver\tVf\n\t#\ts\tbits\tV\n\t1\t2\t..a\t0.1\n"
    .. "\t3\t4\t...\t0.2\nEOC\tQUANT\t-0.3\tOpen Circuit (V)\nCURVE\tTABLE\n\tPt\tT\tVf\tIm\tOver\n\t#\ts\tV\tA\tbits\n"
    .. "\t5\t6\t0.3\t1e-6\t...\n\t7\t8\t0.4\t2e-6\t...\n"
  for _, form in ipairs {
    { "with commented headings", "# Region: a\n# e n\n1 2\n3 4\n\n# Region: b\n# e n\n5 6\n7 8\n" },
    { "with numbered scans", "#S 1 ascan\n#L e  n\n1 2\n3 4\n#S 2 ascan\n#L e  n\n5 6\n7 8\n" },
    { "with other names in comments", "# a b\n1 2\n3 4\n\n\n# c d\n5 6\n7 8\n" },
    { "in JCAMP blocks", jcamp:format("one", "1, 2\n3, 4\n") .. jcamp:format("two", "5, 6\n7, 8\n") },
    { "with its names repeated", "x,y\r\n1,2\r\n3,4\r\nx,y\r\n5,6\r\n7,8\r\n" },
    { "with other names after an empty row", "x;y\n1;2\n3;4\n;\nu;v\n5;6\n7;8\n" },
    { "with titles", "Scan 1\nx y\n1 2\n3 4\n\nScan 2\nx y\n5 6\n7 8\n" },
    { "with titles alone", "First\n1;2\n3;4\n\nSecond\n5;6\n7;8\n" },
    { "with a wider one below", "x,y\n1,2\n3,4\nx,y,z\n5,6,0\n7,8,0\n" },
    { "with a narrower one below", "x,y,z\n1,2,0\n3,4,0\n\nu,v\n5,6\n7,8\n" },
    { "with labels", "n,x,y\na,1,2\nb,3,4\nn,x,y\nc,5,6\nd,7,8\n", "x", "y" },
    { "from a potentiostat", potentiostat, "Pt", "T" },
  } do
    it("raises, unless one is picked: " .. form[1], function()
      raises(function() read(form[2]) end, "2 tables", "table = 1")
      for k, expected in ipairs { { { 1, 3 }, { 2, 4 } }, { { 5, 7 }, { 6, 8 } } } do
        local d = read(form[2], { table = k })
        near({ d[form[3] or 1], d[form[4] or 2] }, expected, 0)
      end
      raises(function() read(form[2], { table = 3 }) end, "no table 3", "holds 2")
    end)
  end

  it("is found out however long its first table is", function()
    local text = ("t,v\n" .. ("1,2\n"):rep(200000)):rep(3)
    raises(function() read(text) end, "3 tables", "line 200002")
    assert.equal(200000, #read(text, { table = 2 }))
  end)

  for _, form in ipairs {
    { "remarks", "# note: a\nx,y\n1,2\n\n# note: b\n3,4\n5,6\n" },
    { "a remark under commented names", "# x y\n1 2\n# sensor replaced\n3 4\n5 6\n" },
    { "empty rows", "1 2\n\n\n3 4\n\n5 6\n" },
    { "censored values", "site,v\nA,<LOD\nA,2\n\nA,<LOD\n" },
    { "censored first values", "x,y\nlow,1\n2,3\nlow,4\n" },
  } do
    it(
      "is not one with " .. form[1],
      function() assert.same({ 3, 3 }, { #read(form[2]), #read(form[2], { table = 1 }) }) end
    )
  end
end)

describe("another format", function()
  for _, form in ipairs {
    { "JSON", '{"a":[1,2],"b":3}' },
    { "JSON", '\u{FEFF}[\n  {\n    "a": 1\n  }\n]\n' },
    { "JSON", '{"a":1,"b":2}\n{"a":3,"b":4}\n' },
    { "JSON", "[[1, 2],\n [3, 4]]" },
    { "JSON", "[[null, 2], [3, 4]]" },
    { "ESRI", "xllcorner 0\nyllcorner 0\nncols 2\nnrows 1\ncellsize 1\n1 -9999\n" },
    { "GRASS", "north: 1\nsouth: 0\neast: 2\nwest: 0\nrows: 1\ncols: 2\nnull: -9999\n1 -9999\n" },
    { "XML", '<?xml version="1.0"?>\n<a>\n1 2\n3 4\n</a>\n' },
    { "ESRI", "NCOLS 2\nNROWS 2\nXLLCORNER 0\nYLLCORNER 0\nCELLSIZE 1\nNODATA_VALUE -9999\n1 -9999\n3 4\n" },
    { "Matrix Market", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n" },
  } do
    it("is named: " .. form[1], function()
      raises(function() read(form[2], nil, "txt") end, "file.txt", form[1])
    end)
  end

  it("is not seen in a table's names or preamble", function()
    for _, above in ipairs { "[s],[m]\n", '{"run": 4}\nx,y\n', "[Header]\nx,y\n", "<x>,<y>\n" } do
      near(read(above .. "1,2\n3,4\n")[2], { 2, 4 }, 0)
    end
  end)

  it("is not written as text, though text is read under its name", function()
    for _, ending in ipairs { "nc", "SHP", "geojson", "parquet", "html" } do
      raises(function() helpers.written({ 1 }, ending) end, "." .. ending, ".csv")
    end
    assert.equal("1\n", helpers.written({ 1 }, "out"))
    near(read("x\n1\n", nil, "raw").x, { 1 }, 0)
  end)
end)
