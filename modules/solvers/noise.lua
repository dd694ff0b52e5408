-- Robust estimates of the noise's standard deviation.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

local noise = {}

---The standard deviation of normal noise with the same median magnitude.
---@param r Array
---@param fitted? number how many of the smallest the fit has used up
---@return number
function noise.of(r, fitted)
  local sizes, skip = arrays.abs(r), math.min(math.floor((fitted or 0) + 0.5), #r - 1)
  if skip > 0 then sizes = arrays.rows(sizes:take(arrays.order(sizes)), skip, #r - skip) end
  return #sizes > 0 and sizes:median() / 0.6744897501960817 or 0
end

---How far the data spread; never 0.
---@param b Array
---@return number
function noise.spread(b)
  if #b == 0 then return 1 end
  local centred = b - b:median()
  for _, size in ipairs { noise.of(centred), arrays.largest(centred), arrays.largest(b) } do
    if size > 0 then return size end
  end
  return 1
end

---The least noise that data are taken to have.
---@param b Array
---@return number
function noise.least(b) return 1e-8 * noise.spread(b) end

---The delta at which Huber's loss is 95% efficient under normal noise.
---@param r Array residuals
---@param b Array the data
---@param fitted? number as for `noise.of`
---@return number
function noise.huber(r, b, fitted) return math.max(1.345 * noise.of(r, fitted), noise.least(b)) end

---From first differences, if the rows are a signal: the entries of one vector, or one function of one coordinate.
---@param group TermGroup
---@return number?
function noise.of_signal(group)
  local part = #group.members == 1 and #group.members[1].term.parts == 1 and group.members[1].term.parts[1]
  if not part or part.derivative or #group.b < 3 or type(part.scale) ~= "number" then return nil end
  if part.sites and (part.sites.cols > 1 or part.map) or part.map and operator.width(part.map) > 1 then return nil end
  local b, w = assert(group.b), group.weights or arrays.ones(#group.b)
  if part.sites then
    local order = arrays.order(part.sites)
    b, w = b:take(order), w:take(order)
  end
  local steps = arrays.diff(b) / arrays.sqrt(1 / w:slice(2, #w) + 1 / w:slice(1, #w - 1))
  return math.max(noise.of(steps), noise.least(b))
end

return noise
