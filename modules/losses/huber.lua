-- Huber's loss: r^2 within delta, and 2 delta |r| - delta^2 beyond.
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local check = require "base.check"
local loss = require "losses.loss"
local noise = require "losses.noise"
local working = require "losses.working"

local huber = { parameter = "optional" }

---@param delta number
---@return Loss
local function given(delta)
  ---@param r Array
  ---@return Array
  local function value(r)
    local within = arrays.clip(r, -delta, delta)
    return within * (2 * r - within)
  end
  ---@param r Array
  ---@return Array
  local function slope(r) return 2 * arrays.clip(r, -delta, delta) end
  return loss.summed({
    kind = "huber",
    parameter = delta,
    delta = delta,
    smooth = true,
    robust = true,
    atoms = function(scale) return { loss.box(scale, { low = -2 * delta, high = 2 * delta, q = 0.5 }) } end,
    steepness = function(size) return 2 * math.min(size, delta) end,
    working = function(facts) return working.smooth(facts, slope) end,
  }, value)
end

---@param delta? number nil leaves it to the noise
---@return Loss
function huber.new(delta)
  if delta ~= nil then return given(check.positive("loss.huber", "delta", delta)) end
  ---@type fun(facts: table): Loss
  local function close(facts) return given(noise.huber(facts.r, facts.b, facts.spent)) end
  return {
    kind = "huber",
    key = "huber",
    smooth = true,
    robust = true,
    close = close,
    pilot = absolute.new(),
    value = function(r, weights) return close({ r = r, b = r }).value(r, weights) end,
    steepness = function() return 1 end,
    working = function(facts) return close(facts).working(facts) end,
  }
end

return huber
