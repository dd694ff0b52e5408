-- Compressed files and ESRI grids.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local exact, near, raises = helpers.exact, support.near, support.raises
local read, written = helpers.read, helpers.written

local NAN = 0 / 0

describe("a .gz file", function()
  local function through(command, bytes)
    local function run(path) return (support.shell(command .. " <" .. support.quote(path))) end
    return support.with_file("bin", bytes, run)
  end

  it("holds what the plain file would, in every format, as gzip sees it", function()
    local x = data.linspace(0, 1, 9)
    local mesh = data.columns { data.mesh(x, x), data.ones(81) / 3 }
    local values = { csv = mesh, TSV = mesh, asc = mesh, npy = mesh, png = mesh, pgm = mesh }
    values.json = interpolate(x, x ^ 2)
    for ending, value in pairs(values) do
      local plain = written(value, ending)
      assert.equal(plain, through("gzip -d", written(value, ending .. ".gz")))
      local unpacked = read(through("gzip", plain), nil, ending .. ".GZ")
      assert.equal(written(read(plain, nil, ending), ending), written(unpacked, ending))
    end
  end)

  it("may have several members, or have been unpacked already", function()
    near(read(through("gzip", "x\n1\n") .. through("gzip", "2\n"), nil, "csv.gz").x, { 1, 2 }, 0)
    near(read("x\n1\n", nil, "csv.gz").x, { 1 }, 0)
  end)

  it("is whole when it is too large to be kept on trust", function()
    local header = written(data.zeros(0), "npy"):gsub("%(0,%), }       ", "(18000000,), }")
    local megabyte = through("gzip", ("\0"):rep(1e6))
    local last = through("gzip", ("\0"):rep(1e6 - 8) .. ("=d"):pack(7))
    local v = read(through("gzip", header) .. megabyte:rep(143) .. last, nil, "npy.gz")
    assert.same({ 18e6, 7, 7 }, { #v, v:sum(), v[#v] })
  end)

  it("is refused if it is cut anywhere, or damaged", function()
    local bytes = written(data.random(1):normal(50), "csv.gz")
    for length = 2, #bytes - 1, 7 do
      raises(function() read(bytes:sub(1, length), nil, "csv.gz") end, "file.csv.gz", "cut short")
    end
    local changed = bytes:sub(1, -7) .. string.char(bytes:byte(-6) ~ 1) .. bytes:sub(-5)
    raises(function() read(changed, nil, "csv.gz") end, "damaged")
  end)

  it("is refused beyond the limit", function()
    local bomb = through("gzip", ("\0"):rep(1 << 22)):rep(520)
    raises(function() read(bomb, nil, "csv.gz") end, "file.csv.gz", "limit")
  end)
end)

describe("an ESRI grid", function()
  local HEADER = "ncols 2\nnrows 2\nxllcorner 10\nyllcorner 20\ncellsize 2\n"

  for name, text in pairs {
    plain = HEADER .. "NODATA_value -1\n1.5 -1\n3 4\n",
    ["without a mark"] = HEADER .. "1.5 -9999\n3 4",
    ["with decimal commas, on one line"] = HEADER .. "nodata_value nan\n 1,5 nan 3 4\n",
    ["with the least float as its mark"] = HEADER .. "NODATA_value -3.4028234663852886e+38\n1.5 -3.402823e+38\n3 4\n",
    ["by centres"] = "\u{FEFF}NROWS\t2\r\nNCOLS\t2\r\nXLLCENTER 11\r\nYLLCENTER 21\r\nDX 2\r\nDY 2\r\n"
      .. "\r\n1.5 -9999\r\n3 4\r\n",
  } do
    it("is a table of cell centres: " .. name, function()
      local d = read(text, nil, "asc")
      near({ d.x, d.y }, { { 11, 13, 11, 13 }, { 23, 23, 21, 21 } }, 0)
      assert.same(exact { 1.5, NAN, 3, 4 }, exact(d.value))
    end)
  end

  it("is refused if its cells or its header are faulty", function()
    raises(function() read(HEADER .. "1 2 3\n", nil, "asc") end, "2 rows of 2", "3 values")
    raises(function() read(HEADER .. "1 2\n3 4\n5\n", nil, "asc") end, "5 values")
    raises(function() read(HEADER .. "1 2\n3 four\n", nil, "asc") end, "line 7", "four")
    raises(function() read(HEADER:gsub("ncols 2", "ncols 1e15") .. "1 2\n", nil, "asc") end, "2 values")
    raises(function() read(HEADER:gsub("cellsize 2\n", "") .. "1 2 3 4\n", nil, "asc") end, "cellsize")
    raises(function() read(HEADER .. "1 2 3 4\n", { header = true }, "asc") end, "header")
  end)

  it("is not every .asc file", function() near(read("t;v\n1;2,5\n", { skip = 0 }, "asc").v, { 2.5 }, 0) end)

  it("is written from rows in any order, with holes", function()
    local d = data.table { { "e", { 13, 11, 17, 11 } }, { "n", { 21, 23, 21, 21 } }, { "h", { 4, 1.5, NAN, 3 } } }
    local cells = "NODATA_value -9999\n1.5 -9999 -9999 -9999\n3 4 -9999 -9999\n"
    assert.equal(HEADER:gsub("ncols 2", "ncols 4") .. cells, written(d, "asc"))
    d.h[1] = -9999
    assert.equal(-9999, read(written(d, "asc"), nil, "asc").value[6])
  end)

  it("is written from coordinates that were rounded", function()
    local sites = data.mesh(round(1e5 * (data.linspace(0, 2999, 3000) / 120 - 70)) / 1e5, { 45, 45.00833 })
    local d = read(written(data.columns { sites, sites:col(1) }, "asc"), nil, "asc")
    assert.equal(6000, #d)
    near(d.value, d.x, 1e-5)
  end)

  it("is not written from other sites", function()
    local function refused(rows, ...) raises(function() written(rows, "asc") end, "file.asc", ...) end
    refused({ { 0, 0, 1 }, { 1, 0, 1 }, { 0, 2, 1 } }, "square mesh", "1 and 2")
    refused({ { 0, 0, 1 }, { 1, 1, 1 }, { 2.5, 0, 1 } }, "off the mesh")
    refused({ { 0, 0, 1 }, { 1, 0, 1 }, { 1, 0, 2 } }, "row 3", "earlier")
    refused({ { 0, 0, 1 }, { NAN, 0, 1 } }, "row 2")
    refused({ { 0, 0 }, { 1, 1 } }, "x, y and a value")
    refused(data.random(1):uniform(500, 3), "square mesh")
  end)
end)
