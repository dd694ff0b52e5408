-- How a problem uses each of its unknowns: all that a space needs to know to make its basis.
local arrays = require "linalg.arrays"
local check = require "base.check"
local intervals = require "spaces.intervals"
local operator = require "linalg.operator"

---What is true of the whole problem.
---@param problem Problem
---@return table
local function survey(problem)
  local facts = { quadratic = true, smooth = true, pointwise = true, losses = 0, equalities = 0, functions = 0 }
  for _, term in ipairs(problem.terms) do
    facts.quadratic = facts.quadratic and term.loss.quadratic or false
    facts.smooth = facts.smooth and (term.loss.smooth or term.loss.quadratic) or false
    if term.role == "loss" then facts.losses = facts.losses + 1 end
    if term.role == "equality" then facts.equalities = facts.equalities + #term.b end
    -- The kernel back end gives each row a weight of its own, and needs a start that meets no bound.
    local summed = term.loss.key and not term.loss.reach and term.role ~= "bound"
    facts.pointwise = facts.pointwise and summed or false
  end
  facts.smooth = facts.smooth and (facts.quadratic or facts.equalities == 0)
  for _, unknown in ipairs(problem.unknowns) do
    if unknown.is_function then facts.functions = facts.functions + 1 end
  end
  for _, auto in ipairs(problem.autos) do
    facts.folds = facts.folds or auto.rule == "cv"
    facts.leverages = facts.leverages or auto.rule == "loo"
  end
  return facts
end

---@param problem Problem
---@param unknown Unknown
---@param facts table
---@return Use
local function unused(problem, unknown, facts)
  return {
    who = problem.who,
    solver = problem.solver and problem.solver.name,
    bounded = problem.bound ~= nil,
    quadratic = facts.quadratic,
    smooth = facts.smooth,
    losses = facts.losses,
    equalities = facts.equalities,
    folds = facts.folds,
    leverages = facts.leverages,
    additive = facts.functions > 1,
    autos = #problem.autos,
    pointwise = facts.pointwise,
    single = facts.pointwise,
    plain_equalities = true,
    together = unknown.together,
    parts = {},
    penalties = {},
    cache = { names = unknown.names },
  }
end

---@param use Use
---@param term Term
---@param part PlacedPart
local function add_part(use, term, part)
  local previous = use.parts[#use.parts]
  local again = previous and previous.term == term and previous.part.skip == part.skip
  local plain = not (part.map or again)
  use.parts[#use.parts + 1] = { term = term, part = part, sites = part.sites }
  if term.role == "penalty" then use.penalized = true end
  if term.role == "equality" then use.plain_equalities = use.plain_equalities and plain end
  local scale = part.scale
  local vanishes = part.sites and (scale == 0 or type(scale) ~= "number" and arrays.abs(scale):min() == 0)
  local takes_values = term.role == "equality" or term.role == "loss" and plain
  if part.derivative or vanishes or not takes_values then use.pointwise = false end
end

---By row, 1 where a part takes one value, derivative or integral, 0 where it takes none, and else more.
---@param part PlacedPart
---@return Array
local function taken_by(part)
  local taken = arrays.sign(arrays.abs(part.scale * arrays.ones(part.count)))
  if not part.map then return taken end
  local pairs = intervals.is(part)
  if operator.width(part.map) > (pairs and 2 or 1) then return 2 * arrays.ones(part.count) end
  local sizes = pairs and arrays.abs(select(2, intervals.boxes(part)))
  if sizes and #sizes > 0 and sizes:min() == 0 then return 2 * arrays.ones(part.count) end
  return taken * arrays.sign(operator.row_squares(part.map))
end

---Whether each row that uses the function is data on exactly one such functional. A gradient's parts share their rows.
---@param use Use
---@return boolean
local function takes_one_each(use)
  local taken
  for i, placed in ipairs(use.parts) do
    if placed.term.role ~= "loss" and placed.term.role ~= "equality" then return false end
    taken = arrays.plus(taken, taken_by(placed.part))
    local following = use.parts[i + 1]
    if not (following and following.term == placed.term and following.part.skip == placed.part.skip) then
      if arrays.largest(taken - 1) > 0 then return false end
      taken = nil
    end
  end
  return true
end

---@param use Use
---@return boolean
local function smoothed(use)
  for _, penalty in ipairs(use.penalties) do
    if penalty.smooths then return true end
  end
  return false
end

---The parts whose sites get a knot or a center. Under smoothness the best function needs one at every site. Without it,
---one at a site that only a regularizer uses would be freedom that the data never asked for.
---@param use Use
---@return table[]
local function basis_parts(use)
  if smoothed(use) then return use.parts end
  local parts = {}
  for _, placed in ipairs(use.parts) do
    if placed.term.role ~= "penalty" or arrays.largest(placed.term.b) > 0 then parts[#parts + 1] = placed end
  end
  if #parts == 0 or #parts == #use.parts then return use.parts end
  return parts
end

---@param parts table[]
---@return Array
local function sites_of(parts)
  local sites = {}
  for _, placed in ipairs(parts) do
    sites[#sites + 1] = placed.sites
  end
  return arrays.stack(sites)
end

---@param problem Problem
---@return Use[]
return function(problem)
  local facts, uses, by_unknown = survey(problem), {}, {}
  for j, unknown in ipairs(problem.unknowns) do
    uses[j] = unused(problem, unknown, facts)
    by_unknown[unknown] = uses[j]
  end
  for _, term in ipairs(problem.terms) do
    if term.unknown and term.role == "penalty" then
      table.insert(by_unknown[term.unknown].penalties, term.members[1].clause)
      by_unknown[term.unknown].penalized = true
    elseif term.unknown then
      by_unknown[term.unknown].shaped = true
      by_unknown[term.members[1].clause.other or term.unknown].shaped = true
    end
    for _, part in ipairs(term.parts or {}) do
      add_part(by_unknown[part.unknown], term, part)
    end
  end
  for j, unknown in ipairs(problem.unknowns) do
    local use = uses[j]
    for _, placed in ipairs(use.parts) do
      if intervals.is(placed.part) and smoothed(use) then
        placed.sites = intervals.filled(placed.sites, unknown.options.order)
      end
    end
    if unknown.is_function and #use.parts == 0 then
      local sentence =
        "%s: a function of space.%s is not used at any site; fit it to data, as in loss.squared(f(x) - y)"
      check.fail(sentence, problem.who, unknown.kind)
    end
    if unknown.is_function then
      use.sites = sites_of(use.parts)
      use.basis_parts = basis_parts(use)
      use.basis_sites = use.basis_parts == use.parts and use.sites or sites_of(use.basis_parts)
      use.single = use.single and not use.pointwise and takes_one_each(use)
    end
  end
  return uses
end
