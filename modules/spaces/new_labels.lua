-- The posterior of a random effect at labels that it has not seen, which is its prior: independent values of one
-- variance. It answers as a Kriging does, since no coefficient carries it.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---@class NewLabels
---@field labels Labels
---@field new_variance number
local NewLabels = require "base.class"()

-- Functionals whose covariance is made at once.
local BATCH = 256

---@param labels Labels
---@param variance number
---@return NewLabels
function NewLabels.new(labels, variance)
  local self = { labels = labels, new_variance = variance }
  return setmetatable(self, NewLabels)
end

---@return integer
function NewLabels.batch() return BATCH end

---@param X Array
---@return Array
function NewLabels:variance(X)
  return self.new_variance * arrays.marks(arrays.where(self.labels:places(X), self.labels.count), X.rows)
end

---The sums of some functionals as rows on white noise, an entry for each new label.
---@param parts Functionals[] with a map each
---@return Operator
function NewLabels:root(parts)
  local sites, placed, count, skip = {}, {}, self.labels.count, 0
  -- A part without sites is of the coefficients, which belong to known labels.
  for i, part in ipairs(parts) do
    sites[i] = part.sites and arrays.flat(part.sites) or self.labels.keys
  end
  local places = self.labels:places(arrays.stack(sites))
  local size = #places > 0 and math.floor(math.max(places:max() - count, 1)) or 1
  local all = operator.columns(operator.selection(places, count + size), count, size)
  for i, part in ipairs(parts) do
    local own = operator.take_rows(all, arrays.range(skip + 1, skip + #sites[i]))
    placed[i] =
      { operator.scale_rows(operator.compose(part.map, own), math.sqrt(self.new_variance) * part.scale), 0, 0 }
    skip = skip + #sites[i]
  end
  return operator.join(placed, parts[1].map.rows, size)
end

---@param parts Functionals[] with a map each
---@return Array
function NewLabels:covariance(parts)
  local root = self:root(parts)
  return operator.dense(operator.compose(root, operator.transpose(root)))
end

---@param parts Functionals[] with a map each
---@param count integer
---@param rng Random
---@return Array
function NewLabels:draw_functionals(parts, count, rng)
  local root = self:root(parts)
  return operator.apply(root, rng:normal(root.cols, count))
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function NewLabels:draw(X, count, rng)
  return self:draw_functionals({ { sites = X, scale = 1, map = operator.identity(X.rows) } }, count, rng)
end

return NewLabels
