local fits = require "tests.model.saved.fits"
local support = require "tests.support"
local near, raises = support.near, support.raises

local names = {}
for name in pairs(fits) do
  names[#names + 1] = name
end
table.sort(names)

local function kept(name, format)
  return ("%s/tests/model/saved/%s%s.json"):format(support.root, format == 2 and "format2/" or "", name)
end

local function read(text) return support.with_file("json", text, data.read) end

local function written(g)
  return support.with_file("json", "", function(path)
    data.write(path, g)
    return support.read_file(path)
  end)
end

local function assert_alike(g, h, tolerance, has_errors, errors)
  local X = data.random(1):uniform(7, h.dimension)
  near(g(X), h(X), tolerance)
  near(g:gradient(X), h:gradient(X), 100 * tolerance)
  near(g.coefficients, h.coefficients, 100 * tolerance)
  assert.same(h.names, g.names)
  if not has_errors then
    return raises(function() g:stderr(X) end, "noise is unknown")
  end
  errors = errors or { fit = h:stderr(X), noise = h:stderr(X, { noise = true }) }
  near(g:stderr(X), errors.fit, math.max(tolerance, 1e-12)) -- a factor may be made anew
  near(g:stderr(X, { noise = true }), errors.noise, math.max(tolerance, 1e-12))
  near(g:sample(X, 3000, data.random(2)):row(1):std() / errors.fit[1], 1, 0.052) -- four standard errors
end

describe("a saved function", function()
  for _, name in ipairs(names) do
    it("comes back the same, and saves again the same: " .. name, function()
      local g = fits[name].fit()
      local text = written(g)
      assert_alike(read(text), g, 0, name ~= "interpolant")
      assert.equal(text:match '"sha256":"%x+"', written(read(text)):match '"sha256":"%x+"')
    end)

    for format = fits[name].since or 1, 2 do
      it(("of format %d still opens: %s"):format(format, name), function()
        local text = support.read_file(kept(name, format))
        assert.truthy(text:find(fits[name].holds, 1, true) and text:find('"format":' .. format, 1, true))
        local tolerance = 1e-8 -- minimize's
        assert_alike(read(text), fits[name].fit(), tolerance, name ~= "interpolant", fits[name].errors)
      end)
    end

    it("is refused when any field is renamed or changed: " .. name, function()
      local text = support.read_file(kept(name, fits[name].since))
      support.with_file("json", "", function(path)
        local function refused(changed)
          support.write_file(path, changed)
          local message = raises(function() data.read(path) end, "file_spec", path)
          assert.is_true(message:find "damaged" ~= nil or message:find "newer" ~= nil, message)
          assert.is_nil(message:find "attempt to" or message:find "internal" or message:find "bad argument", message)
        end
        for at in text:gmatch '()":' do
          refused(text:sub(1, at - 1) .. "_" .. text:sub(at))
        end
        for from, to in text:gmatch '":%[?()[%d.e+-]+()' do
          for _, value in ipairs { "-7", "2.25", "3e9", "null", "[]" } do
            refused(text:sub(1, from - 1) .. value .. text:sub(to))
          end
        end
      end)
    end)
  end

  it("is of format 2, whose names are checked like any field", function()
    local d = data.table { { "east", { 0, 1, 0, 1 } }, { "north", { 0, 0, 1, 1 } } }
    local text = written((interpolate(d, { 1, 3, 4, 6 })))
    assert.truthy(text:find('"format":2', 1, true))
    assert.same({ "east", "north" }, read(text).names)
    for _, names_field in ipairs { '["east"]', '["north","east"]', '["east",2]', "[1,2]", '"east"', "[]" } do
      local changed, count = text:gsub('%["east","north"%]', names_field)
      assert.equal(1, count)
      raises(function() read(changed) end, "damaged")
    end
    raises(function() read((text:gsub('"format":2', '"format":1'))) end, "damaged")
  end)

  it("of format 1 goes by position, unless it is linear and has names", function()
    local swapped = data.table { { "z", { 0.2 } }, { "x", { 0.7 } } }
    local rbf, linear = data.read(kept "rbf"), data.read(kept "linear")
    near(rbf(swapped), { rbf(0.2, 0.7) }, 0)
    near(linear(swapped), { linear(0.7, 0.2) }, 0)
  end)

  it("may be reformatted", function()
    local text = support.read_file(kept "spline")
    near(read("\u{FEFF}" .. text:gsub(",", " ,\r\n"))(0.3), read(text)(0.3), 0)
  end)

  it("is refused when cut short, foreign or newer", function()
    local text = support.read_file(kept "spline")
    for _, length in ipairs { 0, 1, #text // 2, #text - 2 } do
      raises(function() read(text:sub(1, length)) end, "damaged")
    end
    for _, other in ipairs { "[1, 2]", "{}", '{"format": 1}', '{"format": 7}', "[[[]]]", "[not even JSON" } do
      raises(function() read(other) end, "no saved function")
    end
    raises(function() read((text:gsub('"format":1', '"format":3'))) end, "format version 3", "newer")
    raises(function() data.read(kept "absent") end, "cannot read", "absent.json")
  end)

  it("leaves the old file when it cannot be written", function()
    local f, x = space.basis { sin }, data.linspace(0, 1, 5)
    local custom = kernel.custom { value = function(r) return exp(-r) end }
    support.with_file("json", "old", function(path)
      raises(function() data.write(path, minimize { loss.squared(f(x) - x) }[f]) end, "not code")
      raises(function() data.write(path, (fit(x, x, { kernel = custom, lambda = 1 }))) end, "not code")
      raises(function() data.write(path, x) end, "fitted function")
      local g, d = space.linear(), data.table { { "\xff", x } }
      raises(function() data.write(path, minimize { loss.squared(g(d) - x ^ 2) }[g]) end, "UTF-8")
      assert.equal("old", support.read_file(path))
      assert.equal("file.json\n", (support.shell("ls -A " .. support.quote(path:match "^(.*)/"))))
    end)
  end)
end)
