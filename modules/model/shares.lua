-- Each unknown's share of the degrees of freedom. Under least squares it is the sum over the rows of the weight times
-- the covariance of that unknown's part with the whole fit, in units of the noise; the shares add up to the hat
-- matrix's trace. An rbf's kriging is independent of the other unknowns, so its share is what they leave.
local Form = require "model.form"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local operator = require "linalg.operator"

---That sum under the dense root Z of the covariance. With B the unknown's design, it is the trace of Z' B'W A Z, and
---B'W is applied first, so that the rows are passed over once and not for each column of Z.
---@param form Form
---@param place integer
---@param weights Array
---@param Z Array
---@return number
local function dense_share(form, place, weights, Z)
  local offset, size = form.offsets[place], form.bases[place].size
  local B = operator.columns(form:only(place):design(), offset, size)
  local parts = {}
  for i, part in ipairs(form.parts) do
    local map = operator.transpose(operator.scale_rows(B, weights * part.scale))
    parts[i] = copy(part, { scale = 1, map = part.map and operator.compose(map, part.map) or map })
  end
  return arrays.row_products(arrays.rows(Z, offset, size), copy(form, { parts = parts, length = size }):apply(Z)):sum()
end

---The same under the rest, which gives only variances: a covariance is a quarter of that of a sum, less that of the
---difference.
---@param form Form
---@param place integer
---@param weights Array
---@param covariance Covariance
---@return number
local function structured_share(form, place, weights, covariance)
  local sum, difference = {}, {}
  for i, part in ipairs(form.parts) do
    sum[i] = part.place == place and copy(part, { scale = 2 * part.scale }) or part
    if part.place ~= place then difference[#difference + 1] = part end
  end
  local rest = copy(covariance, { root = arrays.zeros(form.size, 1) })
  local variances = copy(form, { parts = sum }):forms(rest)
  if difference[1] then variances = variances - copy(form, { parts = difference }):forms(rest) end
  return weights:dot(variances) / 4
end

---@param form Form
---@param place integer
---@param weights Array
---@param covariance Covariance
---@return number
local function share_of(form, place, weights, covariance)
  local share = dense_share(form, place, weights, covariance.root)
  if covariance.inner then share = share + structured_share(form, place, weights, covariance) end
  return share
end

---The place of the unknown whose share is what the others leave: an rbf in its dual form, or else the largest.
---@param bases Basis[]
---@param posterior Posterior
---@return integer
local function last_place(bases, posterior)
  local largest = 1
  for place, basis in ipairs(bases) do
    local kriging = posterior.krigings[place]
    if kriging and (kriging.lambda or 0) > 0 then return place end
    if basis.size > bases[largest].size then largest = place end
  end
  return largest
end

---@param answer Answer
---@param source Source
---@return Array by unknown
local function of_least_squares(answer, source)
  local problem, bases, blocks = answer.errors.problem, {}, {}
  for j, unknown in ipairs(problem.unknowns) do
    bases[j] = answer.states[unknown].basis
    blocks[j] = j
  end
  local posterior = source.posterior(blocks, 1)
  local shares, last = arrays.zeros(#bases), last_place(bases, posterior)
  for k, term in ipairs(problem.terms) do
    local weights = source.weights[k] and source.weights[k] * arrays.ones(#term.b)
    for i, form in ipairs(weights and Form.of_members(term, problem.unknowns, bases) or {}) do
      local own = arrays.rows(weights, term.members[i].skip, form.length)
      for place in ipairs(bases) do
        if place ~= last and form:only(place).parts[1] then
          shares[place] = shares[place] + share_of(form, place, own, assert(posterior.covariance))
        end
      end
    end
  end
  shares[last] = source.edf() - shares:sum()
  return shares
end

---1 for each unknown that a term of that role involves.
---@param problem Problem
---@param role string
---@return Array
local function involved(problem, role)
  local seen, marks = {}, arrays.zeros(#problem.unknowns)
  for _, term in ipairs(problem.terms) do
    for _, part in ipairs(term.role == role and (term.parts or { term }) or {}) do
      seen[part.unknown] = true
    end
  end
  for j, unknown in ipairs(problem.unknowns) do
    if seen[unknown] then marks[j] = 1 end
  end
  return marks
end

---Where the answer's own degrees of freedom differ from its working model's, the difference goes to the unknowns that
---inequalities hold, or else to those with a regularizer, in proportion to their shares.
---@param answer Answer
---@return Array by unknown
return function(answer)
  local errors = answer.errors
  local problem = errors.problem
  if #problem.unknowns == 1 then return arrays.array { answer.edf() } end
  local source = errors:least_squares()
  if not source then check.fail("edf: only s.edf is known, and no function's share of it: %s", errors.why) end
  local shares = of_least_squares(answer, assert(source))
  local difference = answer.edf() - shares:sum()
  for _, marks in ipairs { involved(problem, "bound"), involved(problem, "penalty"), 1 } do
    local own = marks * shares
    if own:sum() > math.max(-difference, 0) then return shares + difference * own / own:sum() end
  end
  return 0 * shares
end
