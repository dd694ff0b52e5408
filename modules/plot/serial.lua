-- The autocorrelation of a loss's residuals, along the order of its noise.
local Series = require "losses.series"
local arrays = require "linalg.arrays"
local layers = require "plot.layers"

-- The fewest residuals that have an autocorrelation worth drawing; the most lags, and the rows for each.
local FEWEST, MOST_LAGS, ROWS_PER_LAG = 20, 30, 4

-- Standard errors within which independent residuals stay 95 times in 100.
local CHANCE = 1.96

---@param r Array by row as written, missing where deleted
---@param series? Series the loss's own
---@param x? Array or else the coordinate that puts the rows in order
---@param rho? number the fitted correlation
---@return Panel?
return function(r, series, x, rho)
  local known, n = arrays.where(r, -math.huge), #r
  if #known < FEWEST then return nil end
  series = series or Series.new(0, n, nil, x)
  local chain = arrays.accumulate(r:take(known) - r:take(known):mean(), series.places:take(known), n)
  local groups, total = arrays.accumulate(series.groups, series.places, n), arrays.squares(chain)
  if total == 0 then return nil end
  local lags = arrays.range(1, math.min(MOST_LAGS, #known // ROWS_PER_LAG))
  local values, reach = 0 * lags, CHANCE / math.sqrt(#known)
  for k = 1, #lags do
    local same = arrays.is_zero(arrays.abs(arrays.rows(groups, k, n - k) - arrays.rows(groups, 0, n - k)))
    values[k] = (same * arrays.rows(chain, k, n - k)):dot(arrays.rows(chain, 0, n - k)) / total
  end
  local marks = {
    { kind = "rule", y = arrays.array { -reach }, color = layers.GREY },
    { kind = "rule", y = arrays.array { reach }, color = layers.GREY },
    { kind = "spans", x = lags, y = 0 * lags, y2 = values },
    { kind = "points", x = lags, y = values },
  }
  if rho then
    marks[#marks + 1] =
      { kind = "line", x = lags, y = rho ^ lags, color = layers.COLORS[2], label = "the loss's correlation" }
  end
  return { marks = marks, x = { name = "lag", whole = true }, y = { name = "autocorrelation" } }
end
