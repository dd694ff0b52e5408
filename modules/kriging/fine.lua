-- Vecchia's approximation on all the centers: each noisy value depends only on its nearest predecessors. With W those
-- weights and d the variances, (G + lambda / w)^-1 is about (I - W)' d^-1 (I - W) under the side condition. It serves
-- interpolation and light smoothing.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---An approximation of a kernel system at one lambda.
---@class Approximation
---@field apply fun(r: Array): Array about the c that leaves the residual r
---@field diagonal fun(): Array of that map
---@field rdf fun(): number the trace of lambda / w times that map
---@field missed number degrees of freedom that the approximation leaves out
---@field logdet number of G + lambda / w, given the anchors
---@field grams fun(Y: Array): Array, Array Y'C, and the weighted Gram matrix of the residuals

---@class Fine
---@field cloud Cloud
---@field weights Array
---@field size integer
---@field neighbours? Sparse kept once a second lambda has been asked for
---@field used? boolean
---@field count integer
local Fine = require "base.class"()

-- Neighbours by dimension, for the fit and for a standard error.
local NEIGHBOURS, FOR_VARIANCE = { 16, 30, 60 }, { 60, 100, 200 }

---@param cloud Cloud
---@param weights Array
---@param times? integer how many times the usual neighbours to take
---@return Fine
function Fine.new(cloud, weights, times)
  local count = (times or 1) * NEIGHBOURS[cloud.points.cols]
  return setmetatable({ cloud = cloud, weights = weights, size = #weights, count = count }, Fine)
end

---@param lambda number
---@return Approximation
function Fine:at(lambda)
  local cloud, soft, count = self.cloud, lambda / self.weights, self.count
  local sites = cloud:first(self.size, lambda > 0 and soft or nil)
  self.neighbours, self.used = self.neighbours or self.used and cloud:neighbours(sites, nil, count) or nil, true
  local W, d = cloud:krige(sites, nil, self.neighbours or count)
  local precision, q = 1 / d, cloud.P.cols
  local own = { missed = 0, logdet = arrays.log(arrays.rows(d, q, #d - q)):sum() }
  function own.apply(r)
    local surprise = arrays.scale_rows(r - operator.apply(W, r), precision)
    return surprise - operator.apply(W, surprise, true)
  end
  function own.diagonal() return precision + operator.column_squares(W, precision) end
  function own.rdf() return soft:dot(own.diagonal()) end
  function own.grams(Y)
    local C = own.apply(Y)
    local residuals = arrays.scale_rows(C, soft * arrays.sqrt(self.weights))
    return dense.product(Y, C, true), dense.product(residuals, residuals, true)
  end
  return own
end

---The posterior variance at some sites, in units of G.
---@param lambda number
---@param sites LocalSites
---@return Array
function Fine:variance(lambda, sites)
  local known = self.cloud:first(self.size, lambda / self.weights)
  return (
    select(2, self.cloud:krige(known, sites, self.cloud:neighbours(known, sites, FOR_VARIANCE[sites[1].cols], 40)))
  )
end

return Fine
