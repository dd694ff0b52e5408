-- The default choice of lambda hardly depends on how the data are written down.
local N = 160

local function rms(v) return v:norm() / math.sqrt(#v) end

local SPACES = {
  spline = { 1, function() return space.spline() end },
  grid = { 1, function() return space.grid { points = 60 } end },
  ["thin plate"] = { 2, function() return space.rbf(kernel.thin_plate()) end },
}

local LOSSES = {
  squared = function(e, y) return loss.squared(e - y) end,
  huber = function(e, y) return loss.huber(e - y) end,
  absolute = function(e, y) return loss.absolute(e - y) end,
  quantile = function(e, y) return loss.quantile(e, y, 0.8) end,
}

-- Each gives the changed sites and values, and the factors of their units; `limit` is in units of the noise.
local CHANGES = {
  shuffled = {
    limit = 0.02,
    function(X, y, rng)
      local order = rng:permutation(#y)
      return X:take(order), y:take(order)
    end,
  },
  repeated = {
    limit = 0.02,
    function(X, y)
      local rows = data.linspace(0, 3 * #y - 1, 3 * #y):map(function(i) return i % #y + 1 end)
      return X:take(rows), y:take(rows)
    end,
  },
  rounded = { limit = 0.25, function(X, y) return X, (y / 0.1 + 0.5):map(math.floor) * 0.1 end },
  ["in other units"] = { limit = 0.02, function(X, y) return 1e4 * X, 1e-5 * y, 1e4, 1e-5 end },
  ["with a wild value"] = {
    limit = 0.25,
    robust = true,
    function(X, y)
      y = y:copy()
      y[7] = 999999
      return X, y
    end,
  },
}

local NOISE = 0.2

local function fitted(kind, misfit, X, y)
  local f = SPACES[kind][2]()
  return minimize { misfit(f(X), y) + auto() * reg.smoothness(f) }[f]
end

describe("the chosen fit hardly moves", function()
  for kind, made in pairs(SPACES) do
    for name, misfit in pairs(LOSSES) do
      it(("for a %s under the %s loss"):format(kind, name), function()
        for seed = 1, 2 do
          local rng = data.random(seed, #kind + #name)
          local X = made[1] == 1 and rng:uniform(N) or rng:uniform(N, 2)
          local y = (made[1] == 1 and sin(6 * X) or sin(4 * X:col(1)) * X:col(2)) + NOISE * rng:normal(N)
          local plain = fitted(kind, misfit, X, y)(X)
          for how, change in pairs(CHANGES) do
            if not (change.robust and name == "squared") then
              local sites, values, across, up = change[1](X, y, data.random(seed))
              local moved = rms(fitted(kind, misfit, sites, values)((across or 1) * X) / (up or 1) - plain) / NOISE
              assert(moved < change.limit, ("seed %d, %s: moved by %.3f of the noise"):format(seed, how, moved))
            end
          end
        end
      end)
    end
  end
end)
