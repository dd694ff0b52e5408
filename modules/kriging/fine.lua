-- Vecchia's approximation on all the centers: each noisy value depends only on its nearest predecessors. With W those
-- weights and d the variances, (G + lambda / w)^-1 is about (I - W)' d^-1 (I - W) under the side condition. It serves
-- interpolation and light smoothing.
--
-- Each local system has its own polynomial, which a kernel that grows with distance needs. Under one that decays, that
-- would let the polynomial vary from place to place, and the likelihood would be a better model's than the user's. The
-- local systems then have none, and the one polynomial is projected out of the whole.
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
---@field order? Array in which the centers are conditioned, if not the cloud's
---@field drift? { lambda: number, L: Array } the factor of the polynomial's precision
---@field count integer
local Fine = require "base.class"()

-- Neighbours by dimension, for the fit and for a standard error. With the first, conjugate gradients take 10 to 25
-- steps on even, clustered and survey-line sites alike.
local NEIGHBOURS, FOR_VARIANCE = { 16, 30, 60 }, { 60, 100, 200 }

-- The first centers, which join every neighbourhood for a standard error: a site may lie in a gap or beyond the edge.
local WIDE = 40

-- Centers whose weights are this factor apart fall into different classes.
local CLASS = 100

---A light center tells its neighbours nothing. Where most are far lighter than a few, as in the last steps under a tiny
---Huber's delta, the heavier classes come first, after the anchors, and so have each other for predecessors.
---@param weights Array
---@param anchors integer
---@return Array?
local function heavy_first(weights, anchors)
  local n = #weights
  if weights:max() < CLASS * weights:median() then return nil end
  local class, limit = arrays.zeros(n), weights:max() / CLASS
  while limit > weights:min() do
    class = class + arrays.marks(arrays.where(weights, -1, limit), n)
    limit = limit / CLASS
  end
  arrays.place(class, arrays.zeros(anchors), 0, 0)
  return arrays.order(n * class + arrays.range(1, n))
end

---@param cloud Cloud
---@param weights Array
---@param times? integer how many times the usual neighbours to take
---@return Fine
function Fine.new(cloud, weights, times)
  local count = (times or 1) * NEIGHBOURS[cloud.points.cols]
  local order = heavy_first(weights, cloud.P.cols)
  return setmetatable({ cloud = cloud, weights = weights, size = #weights, count = count, order = order }, Fine)
end

---Sites as the local systems see them.
---@param sites LocalSites
---@return LocalSites
function Fine:locally(sites)
  if not self.cloud.decays then return sites end
  return { sites[1], arrays.zeros(sites[1].rows, 0), sites[3] }
end

---Each center's weights on its predecessors, and the variance that they leave.
---@param sites LocalSites
---@return Operator W, Array d
function Fine:conditionals(sites)
  local cloud, order = self.cloud, self.order
  if order then sites = { sites[1]:take(order), sites[2]:take(order), sites[3] and sites[3]:take(order) } end
  if self.used and not self.neighbours then self.neighbours = cloud:neighbours(sites, nil, self.count) end
  self.used = true
  local W, d = cloud:krige(sites, nil, self.neighbours or self.count)
  if not order then return W, d end
  local back = arrays.order(order)
  return operator.take_columns(operator.take_rows(W, back), back), d:take(back)
end

---The polynomial's least squares under the precision Q: V = Q P L^-T for P'Q P = L L', and that L.
---@param P Array
---@param precise fun(r: Array): Array
---@return Array V, Array L, number logdet
local function drift(P, precise)
  if P.cols == 0 then return P, arrays.zeros(0, 0), 0 end
  local pulled = precise(P)
  local L = dense.product(P, pulled, true)
  local logdet = assert(dense.cholesky(L, 0, 0))
  return dense.solve_triangle(L, "L", pulled:t()):t(), L, logdet
end

---@param lambda number
---@return Approximation|{ drift: Array }
function Fine:at(lambda)
  local cloud, soft = self.cloud, lambda / self.weights
  local sites = self:locally(cloud:first(self.size, lambda > 0 and soft or nil))
  local W, d = self:conditionals(sites)
  local precision, anchors = 1 / d, sites[2].cols
  ---@param r Array
  ---@return Array
  local function precise(r)
    local surprise = arrays.scale_rows(r - operator.apply(W, r), precision)
    return surprise - operator.apply(W, surprise, true)
  end
  local V, L, logdet = drift(cloud.decays and cloud.P or arrays.zeros(self.size, 0), precise)
  local own = { missed = 0, drift = L, logdet = arrays.log(arrays.rows(d, anchors, #d - anchors)):sum() }
  if cloud.decays then own.logdet = own.logdet + logdet - 2 * cloud.volume end
  function own.apply(r)
    if V.cols == 0 then return precise(r) end
    return precise(r) - V * dense.product(V, r, true)
  end
  function own.diagonal() return precision + operator.column_squares(W, precision) - arrays.row_products(V) end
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
  local cloud = self.cloud
  local known, wanted = self:locally(cloud:first(self.size, lambda / self.weights)), self:locally(sites)
  local W, variance = cloud:krige(known, wanted, cloud:neighbours(known, wanted, FOR_VARIANCE[sites[1].cols], WIDE))
  if not cloud.decays or cloud.P.cols == 0 then return variance end
  if not (self.drift and self.drift.lambda == lambda) then
    self.drift = { lambda = lambda, L = self:at(lambda).drift }
  end
  local open = sites[2] - operator.apply(W, cloud.P)
  return variance + arrays.column_squares(dense.solve_triangle(self.drift.L, "L", open:t()))
end

return Fine
