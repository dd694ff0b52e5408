-- `fit` and `interpolate` for several outputs, and their solution. All share the kernel and lambda. Outputs with data
-- in the same rows share a factorization too.
local Auto = require "model.auto"
local Outputs = require "model.outputs"
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local misuse = require "model.misuse"

---Fits y. Given the outputs that y is a blend of, it fits those too.
---@alias FitOne fun(y: Array, options: table, outputs?: Array): Fitted, Solution

---@class Several
---@field notes string[]
---@field inside { parts: { columns: Array, s: Solution }[], g: Outputs, alone: fun(j: integer): Solution }
local Several = { __name = "a solution for several outputs" }
local methods = {}

local SHARED = { "criterion", "lambda", "rotate", "scale", "solver", "status", "width" }

-- The rules that can weigh outputs against each other, whatever their units.
local RULES = { reml = true, gcv = true, loo = true, edf = true }

-- Rows with every output present choose what is shared, if they are this share of the best filled output's.
local COMPLETE = 1 / 2

---@param who string
---@param options table
local function check_options(who, options)
  if options.correlation ~= nil or options.within ~= nil or Auto.is(options.weights) then
    check.fail("%s: the noise of several outputs has neither a correlation nor weights = auto(); fit each alone", who)
  end
  for _, name in ipairs { "lambda", "kernel", "scale", "rotate" } do
    local rule = Auto.is(options[name]) and options[name].rule
    if rule and not RULES[rule] then
      check.fail('%s: the rule "%s" takes one output; for several use "reml", "gcv", "loo" or an edf', who, rule)
    end
  end
end

---The outputs by the rows in which they are missing, the group with most data first.
---@param who string
---@param Y Array
---@return { columns: Array, present: integer }[]
local function groups_of(who, Y)
  if not arrays.flaws(Y) then return { { columns = arrays.range(1, Y.cols), present = Y.rows } } end
  local groups, by_rows = {}, {}
  for j = 1, Y.cols do
    local flaws = arrays.flaws(Y:col(j)) or arrays.zeros(Y.rows)
    local present = arrays.where(flaws, -1)
    if #present == 0 then check.fail("%s: output %d has no values: every one is missing", who, j) end
    local key = table.concat(arrays.others(present, Y.rows):totable(), " ")
    if not by_rows[key] then
      by_rows[key] = { columns = arrays.zeros(0), present = #present }
      groups[#groups + 1] = by_rows[key]
    end
    by_rows[key].columns = arrays.stack { by_rows[key].columns, arrays.array { j } }
  end
  table.sort(groups, function(a, b)
    local more = a.present * #a.columns - b.present * #b.columns
    return more > 0 or more == 0 and a.columns[1] < b.columns[1]
  end)
  return groups
end

---A sum of the outputs, each over its range, in which none cancels another. It is missing where any of them is.
---@param Y Array
---@return Array
local function blend_of(Y)
  local flaws = arrays.flaws(Y)
  local whole = flaws and Y:take(arrays.zeros_of(flaws)) or Y
  if whole.rows == 0 then return Y * arrays.ones(Y.cols) end
  local low, high = arrays.column_ranges(whole)
  return arrays.scale_columns(Y, arrays.reciprocal(high - low), low) * (1 + arrays.sampler():uniform(Y.cols))
end

---The options with all that a fit has chosen as given.
---@param options table
---@param g Fitted
---@param s Solution
---@return table
local function settled(options, g, s)
  local basis, lambda = g.basis, options.lambda and s.lambda
  if not basis.kernel then return copy(options, { lambda = lambda }) end
  local own = { kernel = basis.kernel, degree = basis.polynomial.degree, scale = s.scale, rotate = s.rotate }
  return copy(copy(options, own), { lambda = lambda })
end

---An interpolant's errors go by each output's norm, and every other fit's by its noise.
---@param g Fitted
---@param s Solution
---@param columns Array
---@return OutputGroup
local function group_of(g, s, columns)
  local answer, sigma = Solution.inside(s).answer, Solution.inside(s).problem.sigma
  local found = assert(answer.outputs)
  local noises = sigma and arrays.ones(#columns) or found.rss / math.max(answer.rss, arrays.TINY)
  local group = { blend = g, columns = columns, Z = found.Z, ratios = noises }
  if s.lambda > 0 or not found.norms then return group end
  group.ratios = found.norms / math.max(found.norm, arrays.TINY)
  group.noises = (sigma or answer.rss > 0) and noises or nil
  return group
end

---@param parts { columns: Array, s: Solution }[]
---@return string[]
local function notes_of(parts)
  local notes, seen = {}, {}
  for _, part in ipairs(parts) do
    for _, sentence in ipairs(part.s.notes) do
      local dropped = #parts > 1 and sentence:find "missing value"
      if not (seen[sentence] or dropped) then notes[#notes + 1] = sentence end
      seen[sentence] = true
    end
  end
  if #parts > 1 then notes[#notes + 1] = "some values are missing; each output is fitted to the rows that it has" end
  return notes
end

---@param who string
---@param fit FitOne
---@param Y Array
---@param options table
---@param names? string[] of the outputs
---@return Outputs, Several
function Several.fit(who, fit, Y, options, names)
  check_options(who, options)
  local groups, fitted, parts, chooser, most = groups_of(who, Y), {}, {}, nil, 0
  for _, group in ipairs(groups) do
    most = math.max(most, group.present)
  end
  if #groups > 1 and #arrays.zeros_of(assert(arrays.flaws(Y))) >= COMPLETE * most then
    local g
    g, chooser = fit(blend_of(Y), options, Y)
    options = settled(options, g, chooser)
  end
  for i, group in ipairs(groups) do
    local own = #groups > 1 and arrays.take_columns(Y, group.columns) or Y
    local g, s = fit(blend_of(own), options, own)
    chooser = chooser or s
    options = settled(options, g, s)
    parts[i] = { columns = group.columns, s = s }
    fitted[i] = group_of(g, s, group.columns)
  end
  local g = Outputs.new(fitted, names)
  local s = { notes = notes_of(parts), inside = { parts = parts, g = g } }
  function s.inside.alone(j) return (select(2, fit(Y:col(j), options))) end
  for _, name in ipairs(SHARED) do
    s[name] = parts[1].s[name]
  end
  s.criterion = assert(chooser).criterion
  return g, setmetatable(s, Several)
end

---@param s Several
---@param which integer|string
---@return Solution
function methods.output(s, which) return s.inside.alone(Outputs.place(s.inside.g, which)) end

---@param s Several
---@param folds? any
---@return Array, Array?
function methods.held_out(s, folds)
  local residuals, errors = {}, {}
  for j = 1, s.inside.g.count do
    residuals[j], errors[j] = s.inside.alone(j):held_out(folds)
  end
  return arrays.beside(residuals), errors[1] and arrays.beside(errors)
end

---@param s Several
---@param of fun(part: Solution, answer: Answer): number|Array
---@return Array by output
local function by_output(s, of)
  local count = s.inside.g.count
  local all = arrays.zeros(count)
  for _, part in ipairs(s.inside.parts) do
    local own = of(part.s, Solution.inside(part.s).answer) * arrays.ones(#part.columns)
    all = all + arrays.accumulate(own, part.columns, count)
  end
  return all
end

---@param part Solution
---@param answer Answer
---@return number|Array
local function sigma_of(part, answer)
  if Solution.inside(part).problem.sigma then return part.sigma end
  return part.sigma * arrays.sqrt(answer.outputs.rss / math.max(answer.rss, arrays.TINY))
end

function Several.__index(s, key)
  if methods[key] then return methods[key] end
  if key == "sigma" then return by_output(s, sigma_of) end
  if key == "edf" then
    return by_output(s, function(part) return part.edf end)
  end
  for _, name in ipairs(SHARED) do
    if key == name then return nil end
  end
  local sentence = "a solution for several outputs has no '%s', but edf, held_out, notes, sigma, %s. s:output(j) is "
    .. "the whole solution of one"
  check.fail(sentence, tostring(key), table.concat(SHARED, ", "))
end

misuse.require_colon(methods, Several, "s")

function Several.__tostring(s) return require("model.show").several(s, s.inside.g) end

return Several
