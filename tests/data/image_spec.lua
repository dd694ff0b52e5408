local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises, written = support.near, support.raises, helpers.written

local function crc(bytes)
  local sum = 0xFFFFFFFF
  for i = 1, #bytes do
    sum = sum ~ bytes:byte(i)
    for _ = 1, 8 do
      sum = sum >> 1 ~ (sum & 1) * 0xEDB88320
    end
  end
  return sum ~ 0xFFFFFFFF
end

local function chunk(name, body)
  return string.pack(">I4", #body) .. name .. body .. string.pack(">I4", crc(name .. body))
end

-- A zlib stream of one block, not compressed.
local function stored(bytes)
  local a, b = 1, 0
  for i = 1, #bytes do
    a = (a + bytes:byte(i)) % 65521
    b = (b + a) % 65521
  end
  return "\x78\1\1" .. string.pack("<I2I2", #bytes, #bytes ~ 0xFFFF) .. bytes .. string.pack(">I2I2", b, a)
end

-- A PNG file of { width, height, depth, colour type, line, ... }, with perhaps `chunks` and `interlace`.
local function png(t)
  local header = chunk("IHDR", string.pack(">I4I4BBBBB", t[1], t[2], t[3], t[4], 0, 0, t.interlace or 0))
  local pixels = chunk("IDAT", stored("\0" .. table.concat(t, "\0", 5)))
  return "\x89PNG\r\n\x1A\n" .. header .. (t.chunks or "") .. pixels .. chunk("IEND", "")
end

local function read_png(bytes) return helpers.read(bytes, nil, "png") end
local function read_pgm(bytes) return helpers.read(bytes, nil, "pgm") end

describe("reading PNG", function()
  it("gives the levels of each depth", function()
    near(read_png(png { 3, 2, 8, 0, "\0\51\255", "\1\2\3" }), { { 0, 0.2, 1 }, { 1 / 255, 2 / 255, 3 / 255 } }, 0)
    near(read_png(png { 2, 1, 16, 0, "\1\2\255\255" }), { { 258 / 65535, 1 } }, 0)
    near(read_png(png { 3, 1, 1, 0, "\xA0" }), { { 1, 0, 1 } }, 0)
    near(read_png(png { 2, 1, 4, 0, "\x3F" }), { { 0.2, 1 } }, 0)
    near(read_png(png { 2, 2, 8, 0, "\0", "\51", "\102\255", interlace = 1 }), { { 0, 0.2 }, { 0.4, 1 } }, 0)
  end)

  it("applies no gamma", function()
    for _, chunks in ipairs { chunk("gAMA", string.pack(">I4", 100000)), chunk("sRGB", "\0") } do
      near(read_png(png { 1, 1, 8, 0, "\51", chunks = chunks }), { { 0.2 } }, 0)
      near(read_png(png { 1, 1, 16, 0, "\51\51", chunks = chunks }), { { 0.2 } }, 0)
    end
  end)

  it("turns colours and palettes to grey", function()
    local colours, greys = "\255\0\0\0\255\0\0\0\255\7\7\7", { { 0.299, 0.587, 0.114, 7 / 255 } }
    near(read_png(png { 4, 1, 8, 2, colours }), greys, 0)
    near(read_png(png { 4, 1, 16, 2, (colours:gsub(".", "%0%0")) }), greys, 0)
    near(read_png(png { 4, 1, 2, 3, "\x1B", chunks = chunk("PLTE", colours) }), greys, 0)
  end)

  it("notes transparency, and keeps the levels under it", function()
    local pixels, notes = read_png(png { 1, 1, 16, 4, "\51\51\128\0" })
    near(pixels, { { 0.2 } }, 0)
    assert.matches("transparent", notes)
    assert.equal("", select(2, read_png(png { 1, 1, 8, 6, "\51\51\51\255" })))
  end)

  it("refuses a file that is damaged, or claims too much", function()
    local sound = png { 2, 1, 8, 0, "ab" }
    for length = 0, #sound - 1 do
      raises(function() read_png(sound:sub(1, length)) end, "file.png")
    end
    raises(function() read_png((sound:gsub("ab", "ac"))) end, "file.png is damaged")
    raises(function() read_png(png { 2, 2, 8, 0, "ab" }) end, "file.png is damaged")
    raises(function() read_png(png { 16000, 16000, 8, 0, "ab" }) end, "claims 16000 rows of 16000 pixels")
    raises(function() read_png(png { 0xFFFFFFFF, 0xFFFFFFFF, 8, 0, "ab" }) end, "the limit is")
    raises(function() read_png "x,y\n1,2\n" end, "not a PNG")
  end)
end)

describe("reading PGM", function()
  it("takes bytes, pairs of bytes and text", function()
    for _, bytes in ipairs {
      "P5 3 2 50\n\10\32\0\50\35\9",
      "P5\r\n3 2\r\n50\r\n\10\32\0\50\35\9",
      "P5\n# by a camera\n3 2\n500\n" .. string.pack(">I2I2I2I2I2I2", 100, 320, 0, 500, 350, 90),
      "P2\r\n3 2 # wide\r\n50\r\n10 32 0\r\n# next\r\n 50\t35 9",
    } do
      local pixels, notes = read_pgm(bytes)
      near(pixels, { { 0.2, 0.64, 0 }, { 1, 0.7, 0.18 } }, 0)
      assert.equal("", notes)
    end
  end)

  it("notes what follows the image", function()
    assert.matches("passed over", (select(2, read_pgm "P2 1 1 9 4 5")))
    assert.matches("passed over", (select(2, read_pgm "P5 1 1 255\nab")))
  end)

  it("refuses a file that is damaged, or claims too much", function()
    for bytes, words in pairs {
      [""] = "empty",
      ["P6 1 1 255\nabc"] = "P5 or P2",
      ["P5 1 1"] = "header",
      ["P5 0 4 255\n"] = "empty",
      ["P5 1 1 70000\nab"] = "70000",
      ["P5 1 1 9\na"] = "above",
      ["P5 2 2 255\nabc"] = "claims 2 rows of 2",
      ["P2 9000 9000 255\n1"] = "claims 9000 rows",
      ["P5 99999 99999 255\n"] = "the limit is",
      ["P2 2 2 9\n1 2 3.5 4"] = "row 2, column 1",
    } do
      raises(function() read_pgm(bytes) end, "file.pgm", words)
    end
  end)
end)

describe("writing an image", function()
  it("takes 8 bits where they are exact", function()
    assert.equal("P5\n2 2\n255\n\0\51\102\255", written({ { 0, 0.2 }, { 0.4, 1 } }, "pgm"))
    assert.equal("P5\n3 1\n65535\n\0\0\64\0\255\255", written({ { -1e-9, 0.25, 1 + 1e-9 } }, "pgm"))
    assert.equal(8, written({ { 0.2 } }, "png"):byte(25))
  end)

  for _, ending in ipairs { "png", "pgm" } do
    it("keeps each value to half a level in ." .. ending, function()
      local rng = data.random(1)
      local image = data.columns { rng:uniform(40), rng:uniform(40), rng:uniform(40) }
      local back = helpers.read(written(image, ending), nil, ending)
      near(back, image, 0.5 / 65535)
      near(helpers.read(written(back, ending), nil, ending), back, 0)
    end)

    it("refuses what is no image, and keeps the old ." .. ending, function()
      support.with_file(ending, "old", function(path)
        raises(function() data.write(path, { { 0, 0 / 0 } }) end, "row 1, column 2 is missing")
        raises(function() data.write(path, { { 0 }, { 255 } }) end, "row 2, column 1 is 255", "rescale")
        raises(function() data.write(path, { { -0.001 } }) end, "-0.001", "clip")
        raises(function() data.write(path, { 0, 1 }) end, "a matrix")
        raises(function() data.write(path, data.zeros(0, 3)) end, "empty")
        assert.equal("old", support.read_file(path))
      end)
    end)
  end
end)
