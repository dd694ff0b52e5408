-- What a user asks of some uncertain values, be they an expression's or a fitted function's at some sites: standard
-- errors, a covariance, a band or samples. Rows with a missing value stay in their places, and are missing.
local Form = require "model.form"
local arrays = require "linalg.arrays"
local check = require "base.check"
local missing = require "model.missing"
local normal_quantile = require("solvers.native").normal_quantile

---@class Question
---@field who string
---@field form Form of the rows that have a value
---@field known? Array those rows, unless they are all
---@field length integer
---@field posterior Posterior
---@field values fun(): Array
local Question = require "base.class"()

local LEVEL = 0.95

-- A simultaneous band's factor comes from this many draws, which leave it an error of 0.5%; from fewer where they would
-- hold more numbers than that; and so many numbers are made at once.
local DRAWS, MOST_NUMBERS, BATCH = 10000, 1e8, 1 << 23

-- The fewest draws that must fall beyond the band for its factor to be taken from them.
local FEWEST_BEYOND = 20

-- The most values of an rbf that are drawn together for it: their covariance is a dense matrix.
local MOST_KRIGED = 3000

-- An error below this share of the largest is rounding, at a value that an equality fixes.
local FIXED = 1e-6

---@param who string
---@param of { parts: FormPart[], length: integer, bases: Basis[], values: fun(): Array }
---@param posterior? Posterior
---@param why? string there is none
---@return Question
function Question.new(who, of, posterior, why)
  if not posterior then check.fail("%s: %s", who, why) end
  local self = { who = who, length = of.length, posterior = posterior, values = of.values }
  local flaws = missing.flaws(who, of)
  self.form = Form.new(of.parts, of.length, of.bases)
  if flaws then
    self.known = arrays.zeros_of(flaws)
    self.form = self.form:take(self.known)
  end
  return setmetatable(self, Question)
end

---@param values Array
---@return Array
function Question:aligned(values) return missing.restored(values, self.known, self.length) end

---@param options table
---@return number|Array the variance that the option `noise` adds
function Question:added(options)
  if not check.boolean(self.who, "noise", options.noise, false) then return 0 end
  if not self.posterior.noise then
    check.fail("%s: under a likelihood the values are on the scale of the link, which has no noise", self.who)
  end
  local noise, varying = assert(self.posterior.noise), self.posterior.varying
  if not varying then return noise end
  for _, part in ipairs(self.form.parts) do
    if part.place == varying.place and not part.map then
      local logs = arrays.lesser(arrays.greater(varying.basis:values(varying.z, part.sites), varying.low), varying.high)
      return noise * arrays.exp(logs - varying.level)
    end
  end
  local sentence = "%s: under weights = auto() the noise depends on the first function's sites, so noise = true needs "
    .. "that function's values, or s:predictor()"
  check.fail(sentence, self.who) ---@diagnostic disable-line: missing-return
end

---@param options? table
---@return Array
function Question:stderr(options)
  local added = self:added(check.options(self.who, options, { "noise" }))
  return self:aligned(arrays.sqrt(self.form:variances(self.posterior) + added))
end

---@return Array
function Question:covariance() return self:aligned(self:aligned(self.form:covariance(self.posterior)):t()) end

---The number of standard errors within which all the values lie at once: a quantile of the draws' largest. Sidak's
---(1967) bound, which holds under any correlation, stands in where the draws would cost too much.
---@param errors Array
---@param added number|Array
---@param level number
---@return number
function Question:simultaneous(errors, added, level)
  local finite = errors:take(arrays.where(errors, -1, arrays.LARGEST))
  local free = arrays.where(errors, FIXED * arrays.largest(finite), arrays.LARGEST)
  local pointwise = normal_quantile(level)
  if #free <= 1 then return pointwise end
  local form, bound = self.form:take(free), normal_quantile(level ^ (1 / #free))
  local numbers = form.length + form.size
  local count = math.min(DRAWS, math.floor(MOST_NUMBERS / numbers))
  if count * (1 - level) < FEWEST_BEYOND or #free > MOST_KRIGED and form:krigings(self.posterior)[1] then
    return bound
  end
  local rng, step, largest = arrays.sampler(), math.max(BATCH // numbers, 1), {}
  local scatter = arrays.sqrt(added * arrays.ones(#errors)):take(free)
  for done = 0, count - 1, step do
    local draws = form:draws(self.posterior, math.min(step, count - done), rng)
    if scatter:max() > 0 then draws = draws + arrays.scale_rows(rng:normal(draws.rows, draws.cols), scatter) end
    largest[#largest + 1] = select(2, arrays.column_ranges(arrays.abs(arrays.scale_rows(draws, 1 / errors:take(free)))))
  end
  local all = arrays.stack(largest)
  return math.max(pointwise, math.min(all[arrays.order(all)[math.ceil(level * count)]], bound))
end

---@param level? number|table or the options, if it is left out
---@param options? table
---@return Array low, Array high
function Question:band(level, options)
  local who = self.who
  if type(level) == "table" and options == nil then return self:band(nil, level) end
  if type(options) == "number" then check.no_more(who, "the level is followed only by a table of options", options) end
  options = check.options(who, options, { "noise", "simultaneous" })
  level = check.finite(who, "the level", level or LEVEL)
  if level <= 0 or level >= 1 then
    check.fail("%s: the level must lie between 0 and 1, as 0.95 does, not %g", who, level)
  end
  local added, factor = self:added(options), normal_quantile(level)
  local simultaneous = check.boolean(who, "simultaneous", options.simultaneous, false)
  local values = self.values()
  local errors = arrays.sqrt(self.form:variances(self.posterior) + added)
  if simultaneous then factor = self:simultaneous(errors, added, level) end
  local half = factor * self:aligned(errors)
  return values - half, values + half
end

---@param count any
---@param rng any
---@return Array a column for each draw
function Question:sample(count, rng)
  count = check.integer(self.who, "the count", count, 1)
  if type(rng) ~= "userdata" or getmetatable(rng).__name ~= "batten.random" then
    check.fail("%s: the last argument must be a generator, such as data.random(1)", self.who)
  end
  local means = arrays.take_columns(self.values(), arrays.ones(count))
  return means + self:aligned(self.form:draws(self.posterior, count, rng))
end

return Question
