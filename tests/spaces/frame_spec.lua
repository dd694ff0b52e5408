-- Turned axes and the sphere, against fits to sites that were mapped by hand.
local support = require "tests.support"
local near, raises = support.near, support.raises

local RADIAN = math.pi / 180

local function in_space(X, radius)
  local lon, lat = RADIAN * X:col(1), RADIAN * X:col(2)
  return radius * data.columns { cos(lat) * cos(lon), cos(lat) * sin(lon), sin(lat) }
end

local function turned(X, degrees, a, b)
  local c, s = math.cos(RADIAN * degrees), math.sin(RADIAN * degrees)
  return data.columns { X * { c, s } / a, X * { -s, c } / b }
end

local function globe(rng, n) return data.columns { 360 * rng:uniform(n) - 180, 170 * rng:uniform(n) - 85 } end

local FRAMES = {
  ["turned axes"] = { { scale = { 3, 1 }, rotate = 210 }, function(X) return turned(X, 30, 3, 1) end },
  ["a sphere"] = { { sphere = 60 }, function(X) return in_space(X, 60) end },
}

for name, frame in pairs(FRAMES) do
  describe("an rbf on " .. name, function()
    local function both(X, y, k)
      local options = { kernel = k, lambda = 0.01 }
      local by_hand = fit(frame[2](X), y, options)
      for key, value in pairs(frame[1]) do
        options[key] = value
      end
      return fit(X, y, options), by_hand
    end

    it("has the values, errors and slopes of one on the mapped sites, also from a file", function()
      local rng = data.random(1)
      local X, Q, y = globe(rng, 60), globe(rng, 5), rng:normal(60)
      for _, k in ipairs { kernel.thin_plate(), kernel.matern(3 / 2, 40), kernel.spherical(70) } do
        local fitted, by_hand = both(X, y, k)
        local path = os.tmpname()
        data.write(path .. ".json", fitted)
        for _, g in ipairs { fitted, data.read(path .. ".json") } do
          near(g(Q), by_hand(frame[2](Q)), 1e-8)
          near(g:stderr(Q), by_hand:stderr(frame[2](Q)), 1e-7)
          local x, z, h = Q:col(1), Q:col(2), 1e-4
          near(g:gradient(Q), data.columns { g(x + h, z) - g(x - h, z), g(x, z + h) - g(x, z - h) } / (2 * h), 1e-6)
        end
        os.remove(path)
        os.remove(path .. ".json")
      end
    end)

    it("is the same at many sites", function()
      local rng = data.random(2)
      local X, Q = globe(rng, 5200), globe(rng, 5)
      local g, by_hand = both(X, sin(X:col(2) / 30) + 0.1 * rng:normal(5200), kernel.matern(1 / 2, 400))
      near(g(Q), by_hand(frame[2](Q)), 1e-5)
    end)
  end)
end

describe("the sphere", function()
  it("has one center for a place, however it is written", function()
    local X = data.matrix { { 180, 10 }, { -180, 10 }, { 20, 90 }, { -70, 90 }, { 0, 0 }, { 360, 0 }, { 90, -40 } }
    local g = interpolate(X, { 1, 3, 5, 7, 0, 0, 4 }, { sphere = true, kernel = kernel.gaussian(0.5) })
    assert.equal(4, #g.centers)
    near(g(X), { 2, 2, 6, 6, 0, 0, 4 }, 1e-9)
  end)

  it("holds a quadratic without losing rank", function()
    local rng = data.random(3)
    local X, Q = globe(rng, 30), globe(rng, 5)
    local g, s = interpolate(X, in_space(X, 1):col(3) ^ 2, { sphere = true, kernel = kernel.polyharmonic(5) })
    assert.same({}, s.notes)
    near(g(Q), in_space(Q, 1):col(3) ^ 2, 1e-9)
  end)

  it("is drawn and bounded from pole to pole", function()
    local X = data.mesh(data.linspace(-180, 150, 6), data.linspace(-90, 90, 5))
    local f, offset = space.rbf(kernel.matern(3 / 2, 1), { sphere = true }), variable()
    local y = in_space(X, 1):col(3)
    local s = minimize { loss.squared(f(X) + offset - y) + reg.smoothness(f) }
    support.temporary_folder(function(folder)
      for _, layer in ipairs { s, s[f], s:predictor() } do
        plot { layer, file = folder .. "/map.svg" }
        assert.truthy(support.read_file(folder .. "/map.svg"):find "<svg")
      end
    end)
    local g = minimize({ loss.squared(f(X) - y) + 1e-3 * reg.smoothness(f), f:at_most(0.5) })[f]
    near(select(2, g:maximum()), 0.5, 1e-3)
  end)

  it("refuses what is no longitude and latitude", function()
    raises(function() fit(data.eye(3), { 1, 2, 3 }, { sphere = true }) end, "longitude")
    raises(function() fit({ { 0, 0 }, { 10, 120 } }, { 1, 2 }, { sphere = true }) end, "latitude", "120")
    raises(function() space.rbf(kernel.thin_plate(), { sphere = 1, scale = auto() }) end, "chord")
    raises(function() space.rbf(kernel.thin_plate(), { sphere = -1 }) end, "radius")
  end)
end)

describe("a tuned angle", function()
  it("follows the ridges, with scales that are tuned or given", function()
    for seed, degrees in ipairs { 5, 90, 140 } do
      local rng = data.random(seed)
      local X = 500 + 100 * rng:uniform(120, 2)
      local U = turned(X, degrees, 50, 6)
      local y = sin(U:col(2)) + 0.5 * sin(U:col(1)) + 0.05 * rng:normal(120)
      for _, options in ipairs {
        { kernel = kernel.matern(5 / 2), scale = auto() },
        { kernel = kernel.matern(5 / 2), scale = { 1, 8 } },
        { kernel = kernel.thin_plate(), scale = { 8, 1 } },
        { kernel = kernel.polyharmonic(3) },
      } do
        options.rotate = auto()
        local _, s = fit(X, y, options)
        near(s.rotate, degrees, 3)
        assert.equal(s.rotate, s[options.rotate])
        assert.is_true(s.scale[1] > 3 * s.scale[2])
      end
    end
  end)

  it("needs two dimensions", function()
    raises(function() fit({ 1, 2, 3 }, { 1, 2, 3 }, { rotate = 30 }) end, "2 dimensions")
  end)
end)
