-- Rows that are linear in the stacked coefficients of some functions, and what a posterior says of them. An expression
-- gives one, and so does a fitted function at some sites. Each rbf's kriging is independent of the coefficients.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local expression = require "model.expression"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"
local missing = require "model.missing"
local native = require "base.native"
local operator = require "linalg.operator"

---@class FormPart: Part
---@field place integer of its function among the bases

---@class Form
---@field parts FormPart[]
---@field length integer
---@field bases Basis[]
---@field offsets integer[] by place, the coefficients before its own
---@field size integer of all the coefficients
local Form = require "base.class"()

-- Numbers in one intermediate result.
local BATCH = 1 << 22

-- Square matrices that a covariance holds at once.
local COPIES = 5

---@param parts FormPart[] without missing values
---@param length integer
---@param bases Basis[]
---@return Form
function Form.new(parts, length, bases)
  local self = { parts = missing.without_idle(parts), length = length, bases = {}, offsets = {}, size = 0 }
  for place, basis in ipairs(bases) do
    self.bases[place] = basis.nodal or basis
    self.offsets[place] = self.size
    self.size = self.size + self.bases[place].size
  end
  return setmetatable(self, Form)
end

---A form for each loss that a term has gathered, on all of a problem's unknowns.
---@param term Term
---@param unknowns Unknown[]
---@param bases Basis[]
---@return Form[]
function Form.of_members(term, unknowns, bases)
  local places, by_skip, forms = {}, {}, {}
  for place, unknown in ipairs(unknowns) do
    places[unknown] = place
  end
  for _, part in ipairs(term.parts) do
    by_skip[part.skip] = by_skip[part.skip] or {}
    local place = places[part.unknown]
    table.insert(by_skip[part.skip], copy(intervals.resolved(part, bases[place]), { place = place }))
  end
  for i, member in ipairs(term.members) do
    forms[i] = Form.new(by_skip[member.skip], member.count, bases)
  end
  return forms
end

---@param rows Array
---@return Form
function Form:take(rows)
  local parts = {}
  for i, part in ipairs(self.parts) do
    parts[i] = copy(expression.part_rows(part, rows, self.length), { place = part.place })
  end
  return Form.new(parts, #rows, self.bases)
end

---The part of it that one function makes.
---@param place integer
---@return Form
function Form:only(place)
  local parts = {}
  for _, part in ipairs(self.parts) do
    if part.place == place then parts[#parts + 1] = part end
  end
  return copy(self, { parts = parts })
end

---Stacks what `compute` makes of at most `step` rows at a time.
---@param step number
---@param compute fun(some: Form): Array
---@return Array
function Form:in_batches(step, compute)
  step = math.max(math.floor(step), 1)
  if self.length <= step then return compute(self) end
  local list = {}
  for first = 1, self.length, step do
    list[#list + 1] = compute(self:take(arrays.range(first, math.min(first + step - 1, self.length))))
  end
  return arrays.stack(list)
end

---@return Operator
function Form:design()
  local placed = {}
  for i, part in ipairs(self.parts) do
    placed[i] = { functionals.design(self.bases[part.place], part), 0, self.offsets[part.place] }
  end
  return operator.join(placed, self.length, self.size)
end

---@param Z Array coefficients, a column for each set
---@return Array
function Form:apply(Z)
  local total = arrays.zeros(self.length, Z.cols)
  for _, part in ipairs(self.parts) do
    local basis = self.bases[part.place]
    local own = arrays.rows(Z, self.offsets[part.place], basis.size)
    arrays.place(total, functionals.apply(basis, part, own), 0, 0, 1)
  end
  return total
end

---The variances that the coefficients give, in units of the noise's.
---@param covariance Covariance
---@return Array
function Form:forms(covariance)
  local root = covariance.root
  if not covariance.inner then
    if root.cols == 0 then return arrays.zeros(self.length) end
    return self:in_batches(BATCH / root.cols, function(some) return arrays.row_products(some:apply(root)) end)
  end
  local cost = 0
  for _, part in ipairs(self.parts) do
    cost = cost + functionals.row_cost(self.bases[part.place], part)
  end
  return self:in_batches(BATCH / math.max(cost, 1), function(some) return covariance:forms(some:design()) end)
end

---@return FormPart? its one part, if that is just a function's values, scaled
function Form:plain()
  local part = self.parts[1]
  if #self.parts == 1 and not (part.map or part.derivative) then return part end
  return nil
end

---@return Functionals[] its parts, each with a map
function Form:mapped()
  local list = {}
  for i, part in ipairs(self.parts) do
    list[i] = copy(part, { map = part.map or operator.identity(self.length) })
  end
  return list
end

---Each kriging that it sees, with the form of that function alone, in the order of their places.
---@param posterior Posterior
---@return { kriging: Kriging, form: Form }[]
function Form:krigings(posterior)
  local list = {}
  for place in ipairs(self.bases) do
    local kriging = posterior.krigings[place]
    local own = kriging and self:only(place)
    if own and own.parts[1] then list[#list + 1] = { kriging = kriging, form = own } end
  end
  return list
end

---@param kriging Kriging
---@return Array
function Form:kriging_variances(kriging)
  local part = self:plain()
  if part then return part.scale ^ 2 * kriging:variance(assert(part.sites)) end
  return self:in_batches(
    kriging:batch(),
    function(some) return arrays.diagonal((kriging:covariance(some:mapped()))) end
  )
end

---@param posterior Posterior
---@return Array
function Form:variances(posterior)
  local total = arrays.zeros(self.length)
  if self.length == 0 then return total end
  if posterior.covariance then total = posterior.variance * self:forms(posterior.covariance) end
  for _, seen in ipairs(self:krigings(posterior)) do
    total = total + seen.form:kriging_variances(seen.kriging)
  end
  return arrays.positive_part(total)
end

---@param posterior Posterior
---@return Array
function Form:covariance(posterior)
  local n, covariance = self.length, posterior.covariance
  native.check_memory(8.0 * COPIES * n * (n + self.size), ("the covariance of %d values"):format(n))
  local total = arrays.zeros(n, n)
  if n == 0 then return total end
  if covariance then total = posterior.variance * covariance:matrix(self:design()) end
  for _, seen in ipairs(self:krigings(posterior)) do
    total = total + seen.kriging:covariance(seen.form:mapped())
  end
  return (total + total:t()) / 2
end

---Draws about the mean, a column each.
---@param posterior Posterior
---@param count integer
---@param rng Random
---@return Array
function Form:draws(posterior, count, rng)
  local n = self.length
  local total = arrays.zeros(n, count)
  if n == 0 then return total end
  if posterior.covariance then
    total = self:apply(math.sqrt(posterior.variance) * posterior.covariance:draw(count, rng))
  end
  for _, seen in ipairs(self:krigings(posterior)) do
    local part = seen.form:plain()
    if part then
      total = total + operator.scale_rows(seen.kriging:draw(assert(part.sites), count, rng), part.scale)
    else
      native.check_memory(8.0 * COPIES * n * n, ("sampling %d values"):format(n))
      total = total + seen.kriging:draw_functionals(seen.form:mapped(), count, rng)
    end
  end
  return total
end

return Form
