-- A rule's score over the multipliers of one model. Each axis is the logarithm t of a factor on some terms, and a
-- larger t always means a smoother fit: an auto() on the main loss is searched as its reciprocal.
local Line = require "tuning.line"
local arrays = require "linalg.arrays"
local balance = require "solvers.balance"
local noise = require "losses.noise"
local operator = require "linalg.operator"
local outputs = require "solvers.outputs"
local progress = require "base.progress"

---@class Search
---@field model Model
---@field task Task
---@field direct? Direct the model's least squares, whose scores are smooth and whose determinant shows the range
---@field base number[] the multipliers at t = 0
---@field axes table<integer, boolean>[] for each, the terms that it raises
---@field start number[] where the terms are in balance
---@field low (number|false)[] by axis, the ends of its range, where the back end knows them
---@field high (number|false)[]
---@field whole boolean whether its one axis raises every regularizer
---@field costly boolean whether samples are dear
---@field worst? number the loss of residuals as large as the data's spread
local Search = require "base.class"()

---A straight path through the axes, origin + t direction.
---@class Path
---@field origin number[]
---@field direction number[]
---@field start number
---@field near? boolean whether that is known to be close to the best
---@field axis? integer if it runs along one, with that axis's own t

-- Entries of the operators up to which iterative solves are so cheap that a search can be thorough.
local SMALL = 6000

-- How far a line may go from its start where its range is not known: a spline's fit changes over 4 log n.
local BELOW, ABOVE = 50, 160

-- A scan's step and the accuracy of its minimum, for least squares: where lambdas are cheap, and where each is dear.
-- There the scan also ends at a score 20 above the best, which is a likelihood 22,000 times less.
local CHEAP = { step = 2, margin = math.huge, tolerance = 1e-4 }
local DEAR = { step = 4.5, margin = 20, tolerance = 1e-2 }

-- A search of which the best score is wanted, and its place only roughly.
Search.ROUGH = { step = 3, margin = 20, tolerance = 0.1 }

-- A choice that only follows data that have moved a little: one that will be made again, and the last, where
-- lambdas are cheap and where they are dear.
local FOLLOWING = { step = 1, margin = 0, tolerance = 0.05 }
local CLOSING = { step = 1, margin = 0, tolerance = 1e-3 }
local CLOSING_DEAR = { step = 0.3, margin = 0, tolerance = 1e-2 }

-- Under kinks the degrees of freedom jump, and a score has teeth: it is scanned finely, and not interpolated.
local TOOTHED_CHEAP = { step = 0.3, margin = 200, halvings = 6 }
local TOOTHED_DEAR = { step = 1.5, margin = 30, halvings = 3 }

-- Regularizers below this share of the worst loss are rounding, and above that many times it the loss no longer counts.
local NO_PENALTY, CRUSHING = 1e-22, 100

---@param model Model
---@return boolean
local function small(model)
  local entries = 0
  for _, block in ipairs(model.blocks) do
    if block.smoother then entries = entries + block.size ^ 2 end
  end
  for _, term in ipairs(model.terms) do
    for _, piece in ipairs(term.pieces) do
      entries = entries + operator.entries(piece.A)
    end
  end
  return entries <= SMALL
end

---@param model Model
---@param task Task
---@param base number[]
---@param axes table<integer, boolean>[]
---@return Search
function Search.new(model, task, base, axes)
  local direct = model:direct()
  local self =
    { model = model, task = task, direct = direct, base = base, axes = axes, start = {}, low = {}, high = {} }
  if #axes > 0 then self.costly = direct and direct:costly() or not direct and not small(model) end
  for j, raised in ipairs(axes) do
    self.low[j], self.high[j] = false, false
    for k in ipairs(model.terms) do
      local limits = raised[k] and (direct and direct:limits(k) or { start = not self.start[j] and balance(model, k) })
      if limits and limits.start and (limits.low or not self.start[j]) then
        self.start[j] = math.log(limits.start / base[k])
        self.low[j] = limits.low and math.log(limits.low / base[k]) or false
        self.high[j] = limits.high and math.log(limits.high / base[k]) or false
      end
    end
    self.start[j] = self.start[j] or 0
  end
  self.whole = #axes == 1
  for k, term in ipairs(model.terms) do
    self.whole = self.whole and (term.role ~= "penalty" or axes[1][k])
  end
  return setmetatable(self, Search)
end

---@param model Model
---@param auto Auto
---@return 1|-1
local function way_of(model, auto) return model.terms[model.main].auto == auto and -1 or 1 end

---The search for a task's autos.
---@param model Model
---@param task Task
---@return Search
function Search.of(model, task)
  local axes = {}
  for j, auto in ipairs(task.autos) do
    axes[j] = {}
    for k, term in ipairs(model.terms) do
      local bounded = term.auto and term.auto == model.purpose.bound
      axes[j][k] = term:costs() and not bounded and (term.auto == auto) == (way_of(model, auto) == 1)
    end
  end
  return Search.new(model, task, model:multipliers(task.given), axes)
end

---The search for one factor on all the regularizers.
---@param model Model
---@param task Task
---@param base number[]
---@return Search
function Search.of_penalties(model, task, base)
  local raised = {}
  for k, term in ipairs(model.terms) do
    raised[k] = term.role == "penalty"
  end
  return Search.new(model, task, base, { raised })
end

---@param t number[]
---@return table<Auto, number>
function Search:values(t)
  local values = {}
  for j, auto in ipairs(self.task.autos) do
    values[auto] = math.exp(way_of(self.model, auto) * t[j])
  end
  return values
end

---The inverse of `values`.
---@param values table<Auto, number>
---@return number[]?
function Search:place(values)
  local t = {}
  for j, auto in ipairs(self.task.autos) do
    if not values[auto] then return nil end
    t[j] = way_of(self.model, auto) * math.log(values[auto])
  end
  return t
end

---@param t number[]
---@return number[]
function Search:multipliers(t)
  local list = { table.unpack(self.base) }
  for j, raised in ipairs(self.axes) do
    for k in ipairs(list) do
      if raised[k] then list[k] = list[k] * math.exp(t[j]) end
    end
  end
  return list
end

---@return boolean whether each axis raises penalties alone, and each its own
function Search:separate()
  for k, term in ipairs(self.model.terms) do
    local count = 0
    for _, raised in ipairs(self.axes) do
      if raised[k] then count = count + 1 end
    end
    if count > (term.role == "penalty" and 1 or 0) then return false end
  end
  return true
end

---@return number
function Search:worst_loss()
  if self.worst then return self.worst end
  self.worst = 0
  for k, term in ipairs(self.model.terms) do
    local score = term.loss.score or term.loss.value
    local own = term.role == "loss" and score(noise.spread(term.b) * arrays.ones(#term.b), term.weights, term.labels)
    if own and own - own == 0 then self.worst = self.worst + self.base[k] * math.abs(own) end
  end
  return self.worst
end

---A sample that tells a line where it is in the range: by the determinant, or else by the regularizers' value.
---@param fit? Fit|DirectFit
---@return Sample|table with an infinite score, which is for the rule to mend
function Search:located(fit)
  local sample = { score = math.huge }
  if fit and fit.determinant then
    ---@cast fit DirectFit
    sample.determinant = fit:determinant()
    sample.capacity = sample.determinant and self.whole and fit:capacity() or nil
    sample.sound = sample.determinant ~= nil
  elseif fit then
    local weighed = 0
    sample.by_axis = arrays.zeros(#self.axes)
    for k, term in ipairs(fit.model.terms) do
      local raised = false
      for j, axis in ipairs(self.axes) do
        if axis[k] and term.role == "penalty" then
          sample.by_axis[j] = sample.by_axis[j] + self.base[k] * fit:value(k)
          raised = true
        end
      end
      if raised then weighed = weighed + fit.multipliers[k] * fit:value(k) end
    end
    sample.crushed = weighed > CRUSHING * self:worst_loss()
    sample.sound = fit:usable()
  end
  return sample
end

---@param t number[]
---@param score? fun(fit: Fit, task: Task): number in place of the rule's
---@return Sample|table, Fit?
function Search:sample(t, score)
  local rule = self.task.rule
  progress.count(#t > 1 and "choosing lambdas, trial" or "choosing lambda, trial")
  if rule.sample and not score then return rule.sample(self, t) end
  local fit = self.model:fit(self:multipliers(t))
  local sample = self:located(fit)
  sample.sound = sample.sound and assert(fit):settled(self.model.tolerance)
  local value = sample.sound and outputs.score(assert(score or rule.score), assert(fit), self.task)
  if value and value == value then sample.score = value end
  return sample, fit
end

---The path along one axis, through a point.
---@param j integer
---@param t? number[]
---@param near? boolean
---@return Path
function Search:along(j, t, near)
  local origin, direction = { table.unpack(t or self.start) }, arrays.zeros(#self.axes):totable()
  local start = origin[j]
  origin[j], direction[j] = 0, 1
  return { origin = origin, direction = direction, start = start, near = near, axis = j }
end

---@param path Path
---@param t number
---@return number[]
function Search.point(path, t) return (arrays.array(path.origin) + t * arrays.array(path.direction)):totable() end

---@return Pace
function Search:pace()
  if self.direct and self.task.resumed then
    if self.task.trial then return FOLLOWING end
    return self.costly and CLOSING_DEAR or CLOSING
  end
  if self.direct then return self.costly and DEAR or CHEAP end
  return self.costly and TOOTHED_DEAR or TOOTHED_CHEAP
end

---@param path Path
---@param sample? fun(t: number[]): Sample in place of the rule's
---@return Line
function Search:line(path, sample)
  local j = path.axis
  local middle = j and self.start[j] or path.start
  local course = { low = j and self.low[j] or middle - BELOW, high = j and self.high[j] or middle + ABOVE }
  course.start = path.start
  course.bounded = j and self.low[j] and true
  return Line.new(function(t)
    local point = Search.point(path, t)
    local found = sample and sample(point) or self:sample(point)
    found.t = t
    -- The regularizers that stay as they are would hide the end of this line's range.
    local penalty = found.by_axis and found.by_axis:dot(path.direction)
    if penalty then found.penalty = penalty > NO_PENALTY * self:worst_loss() and penalty or 0 end
    return found
  end, course)
end

---A line on fits to all the data, under another score than the rule's.
---@param path Path
---@param score fun(fit: Fit, task: Task): number
---@return Line
function Search:scoring(path, score)
  return self:line(path, function(t) return (self:sample(t, score)) end)
end

---The rule's choice along a path.
---@param path Path
---@param bias? fun(t: number): number to be added to the score
---@return Sample
function Search:choose(path, bias)
  local rule = self.task.rule
  ---@param t number[]
  ---@return Sample
  local function biased(t)
    local sample = self:sample(t)
    sample.score = sample.score + assert(bias)(t[path.axis])
    return sample
  end
  local line = self:line(path, bias and biased)
  if rule.choose then return rule.choose(self, path, line) end
  return line:minimum(self:pace())
end

return Search
