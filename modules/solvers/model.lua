-- A problem on fixed bases: terms over the coefficients of its blocks, to be fitted at any multipliers. The first
-- method that accepts it and meets the tolerance gives the fit.
local Assembly = require "solvers.assemble"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local level = require "solvers.level"
local methods = require "solvers.methods"
local wide = require "solvers.wide"
local wild = require "solvers.wild"

---What a model is made for.
---@class Purpose
---@field solves integer how many multipliers to expect
---@field leverages? boolean whether each fit will be asked for the leverage of every row
---@field solver? { name: string, rcond?: number } the one that the user forces
---@field bound? { limit: number } on the terms that have it for their auto
---@field start? Array[] by block, coefficients that are close to the answer
---@field general? boolean whether only the methods that work on any back end are to be tried

---A model with the same answer as another, and tamer data.
---@class StandIn
---@field model Model

---@class Model
---@field who string
---@field bases Basis[] by unknown
---@field blocks Basis[] the same in the coordinates in which they are solved for
---@field terms Term[]
---@field main integer the term whose multiplier is 1
---@field rows integer of the losses
---@field quadratic boolean whether least squares can take it as it is
---@field iterates? boolean whether it is too large to factor
---@field carriers integer[]
---@field mean fun(block: integer): Array
---@field tolerance number
---@field purpose Purpose
---@field solvers table<string, Solver|false> by method, once it has been asked
---@field kept table what the methods and the rules have derived from it
---@field last? { key: string, fit?: Fit }
local Model = require "base.class"()

-- Each may make a stand-in, and turns that one's fit into the model's own.
local TAMERS = { level, wild, wide }

---@param fields table
---@return Model
local function made(fields)
  fields.main = Term.main(fields.terms)
  fields.rows = 0
  fields.quadratic = not fields.purpose.bound
  for _, term in ipairs(fields.terms) do
    if term.role == "loss" then fields.rows = fields.rows + #term.b end
    fields.quadratic = fields.quadratic and term.loss.quadratic or false
  end
  fields.solvers = {}
  fields.kept = {}
  fields.last = nil
  return setmetatable(fields, Model)
end

---@param problem Problem
---@param uses Use[]
---@param bases Basis[]
---@param blocks Basis[]
---@param purpose Purpose
---@return Model
function Model.new(problem, uses, bases, blocks, purpose)
  local assembly, tolerance = Assembly.new(problem, blocks, uses), problem.tolerance
  for _, block in ipairs(blocks) do
    if block.tolerance and not problem.tolerance_given then tolerance = block.tolerance end
  end
  return made {
    who = problem.who,
    bases = bases,
    blocks = blocks,
    terms = assembly:terms(),
    carriers = assembly:carriers(),
    mean = function(j) return assembly:mean(j) end,
    tolerance = tolerance,
    iterates = problem.iterates,
    purpose = purpose,
  }
end

---A model like this one, but for some fields.
---@param changes table
---@return Model
function Model:with(changes) return made(copy(self, changes)) end

---The model with each term as `edit` gives it back; nil leaves it out.
---@param edit fun(term: Term, k: integer): Term?
---@param purpose? table changes to its purpose
---@return Model
function Model:edited(edit, purpose)
  local terms = {}
  for k, term in ipairs(self.terms) do
    terms[#terms + 1] = edit(term, k)
  end
  return self:with { terms = terms, purpose = copy(self.purpose, purpose) }
end

---Something derived from the model, which is made once.
---@generic T
---@param key any
---@param make fun(model: Model): T
---@return T
function Model:keep(key, make)
  if self.kept[key] == nil then self.kept[key] = make(self) end
  return self.kept[key]
end

---The terms, with their rows as the atoms need them.
---@return Term[]
function Model:arranged()
  return self:keep("arranged", function()
    local terms = {}
    for k, term in ipairs(self.terms) do
      terms[k] = term.loss.arrange and term.loss.arrange(term) or term
    end
    return terms
  end)
end

---The terms' multipliers, relative to the main one's. An auto without a value counts as 1.
---@param values table<Auto, number>
---@return number[]
function Model:multipliers(values)
  local list = {}
  for k, term in ipairs(self.terms) do
    list[k] = term.factor * (term.auto and values[term.auto] or 1)
  end
  return (arrays.array(list) / list[self.main]):totable()
end

---@param entry MethodEntry
---@return Solver|false
function Model:solver(entry)
  if self.solvers[entry.module] ~= nil then return self.solvers[entry.module] end
  local forced = self.purpose.solver and self.purpose.solver.name
  local solver, lack
  local allowed = (not forced or entry.forced[forced]) and (entry.general or not self.purpose.general)
  if allowed and not self.iterates == not entry.matrix_free then
    solver, lack = require(entry.module).accepts(self)
  end
  if forced and forced ~= "krylov" and lack then check.fail("%s: solver.%s cannot do %s", self.who, forced, lack) end
  self.solvers[entry.module] = solver or false
  return solver or false
end

---The method of least squares, if that is the one that fits this model.
---@return Direct?
function Model:direct()
  return self:solver(methods[1]) --[[@as Direct]] or nil
end

---Whether a trend filter's specialist takes it.
---@return boolean
function Model:knotted()
  for _, entry in ipairs(methods) do
    local solver = not entry.general and self:solver(entry)
    if solver then return solver.knotted or false end
  end
  return false
end

---Whether its scores are estimates, since its back end is iterative.
---@return boolean
function Model:approximate()
  for _, block in ipairs(self.blocks) do
    if block.Smoother and block.Smoother.inexact then return true end
  end
  return false
end

---The fit at these multipliers, whatever the bound on a term.
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function Model:solve(multipliers, tolerance, rough)
  for _, tamer in ipairs(TAMERS) do
    local stand_in = self:keep(tamer, tamer.stand_in)
    if stand_in then
      stand_in.model.kept[tamer] = false
      local fit = stand_in.model:solve(multipliers, tolerance, rough)
      fit = fit and tamer.restored(self, stand_in, fit)
      if fit then return fit end
    end
  end
  local best
  for _, entry in ipairs(methods) do
    local solver = self:solver(entry)
    local fit = solver and solver:solve(multipliers, tolerance, rough)
    if fit and fit:settled(tolerance) then return fit end
    best = fit or best
  end
  return best
end

---The last fit is kept: a search usually ends where the answer is wanted.
---@param multipliers number[]
---@param tolerance? number a looser one than the model's, with which an exact active set is not needed either
---@return Fit? nil if nothing could be factored
function Model:fit(multipliers, tolerance)
  local key = string.pack(("d"):rep(#multipliers + 1), tolerance or 0, table.unpack(multipliers))
  if self.last and self.last.key == key then return self.last.fit end
  self.last = nil
  local solve = self.purpose.bound and require "solvers.bounded" or self.solve
  self.last = { key = key, fit = solve(self, multipliers, tolerance or self.tolerance, tolerance ~= nil) }
  return self.last.fit
end

---Forgets the last fit, whose scores were made on an approximation that has since changed.
function Model:forget() self.last = nil end

return Model
