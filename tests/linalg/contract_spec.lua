-- Every back end of the registry against the normal equations, solved densely.
local internal = require "batten.internal"
local arrays, operator = internal "linalg.arrays", internal "linalg.operator"
local registry = internal "linalg.backends.registry"
local support = require "tests.support"
local near = support.near

local n, inner, border = 60, 24, 2

local function inverse(H) return H:solve(arrays.eye(H.rows)) end

local function logdet(H) return log((select(2, H:svd()))):sum() end

local function gram(A, weights)
  A = operator.dense(A)
  return A:t() * operator.scale_rows(A, weights)
end

local function data_slab(rng)
  local picks = operator.selection(support.in_turn(n, inner), inner, 1 + rng:uniform(n))
  return { A = operator.sparse(arrays.beside { operator.dense(picks), rng:normal(n, border) }), data = true }
end

-- Data that take one entry of a block each, with a dense border; a penalty on the block; and a third slab.
local function slabs_of(rng, penalty, third)
  return { data_slab(rng), { A = operator.join({ { penalty, 0, 0 } }, penalty.rows, inner + border) }, third }
end

local thirds = {
  ["a ridge on the border"] = function()
    return { A = operator.selection(inner + arrays.range(1, border), inner + border) }
  end,
  ["more data"] = data_slab,
}

local function plain(module, rng, third)
  local slabs = slabs_of(rng, operator.difference(inner, 2), third)
  local function penalty(weight) return gram(slabs[2].A, weight) end
  return internal(module).new(slabs, { inner = inner, rcond = 1e-14 }), slabs, penalty
end

-- The values f at the centers have the norm f'S f, where S is the leading block of the inverse of [G P; P' 0].
local function dual(module, rng, third)
  local X, f = rng:uniform(inner, 2), space.rbf(kernel.thin_plate())
  local basis = minimize({ loss.squared(f(X) - X:col(1) ^ 2) + reg.smoothness(f) })[f].basis
  local block = internal("spaces.rbf.values").new(basis, { sites = X }, internal "kriging.dense")
  local GP = basis:design(basis.centers)
  local Pt = arrays.cut(GP, 0, inner, inner, 3):t()
  local S = arrays.cut(inverse(arrays.stack { GP, arrays.beside { Pt, data.zeros(3, 3) } }), 0, 0, inner, inner)
  local slabs = slabs_of(rng, operator.identity(inner), third)
  slabs[2].dual = true
  local function penalty(weight)
    local lambda = type(weight) == "number" and weight or weight[1] * block:kernel_size()
    return arrays.place(data.zeros(inner + border, inner + border), lambda * S, 0, 0)
  end
  return internal(module).new(slabs, { inner = inner, block = block, solves = 1, leverages = true, tolerance = 1e-8 }),
    slabs,
    penalty
end

local makers = { banded = plain, dense = plain, sparse = plain, truncated = plain, kernel = dual }

-- The matrices have condition numbers below 1e6, and the answers are of order 1.
local ROUNDING = 1e-8

local sorted_keys = internal("base.check").sorted_keys

-- H^-1 g by each way that the factor offers. A dual form has only the second.
local function solutions(factor, slabs, g)
  local found, rows = {}, 0
  for _, slab in ipairs(slabs) do
    rows = rows + slab.A.rows
  end
  if factor.solve then table.insert(found, factor:solve(g)) end
  if factor.project then table.insert(found, (factor.project(data.zeros(rows), -g))) end
  assert.is_true(#found > 0)
  return found
end

local function zero_sides(slabs)
  local sides = {}
  for k, slab in ipairs(slabs) do
    sides[k] = data.zeros(slab.A.rows)
  end
  return sides
end

for _, name in ipairs(sorted_keys(registry)) do
  local function make(rng, third) return assert(makers[name], "it has no case here")(registry[name], rng, third) end

  for _, third in ipairs(sorted_keys(thirds)) do
    describe(("the %s back end, with %s,"):format(name, third), function()
      local rng, backend, slabs, penalty
      before_each(function()
        rng = data.random(1)
        backend, slabs, penalty = make(rng, thirds[third](rng))
      end)

      local function parts(weights)
        return { gram(slabs[1].A, weights[1]), penalty(weights[2]), gram(slabs[3].A, weights[3]) }
      end

      local function matrix(weights)
        local list = parts(weights)
        return list[1] + list[2] + list[3]
      end

      it("fits two right sides on one factor", function()
        local weights = { 1, 0.05, 3 }
        local factor, H = backend:factor(weights), matrix(weights)
        local estimates, sides = {}, {}
        for i = 1, 2 do
          sides[i] = { rng:normal(n), data.zeros(slabs[2].A.rows), rng:normal(slabs[3].A.rows) }
          estimates[i] = factor:fit(sides[i])
        end
        for i, b in ipairs(sides) do
          local x = H:solve(operator.apply(slabs[1].A, b[1], true) + 3 * operator.apply(slabs[3].A, b[3], true))
          near(estimates[i].x(), x, ROUNDING)
          near(estimates[i].values[1], arrays.squares(operator.apply(slabs[1].A, x) - b[1]), ROUNDING)
          near(estimates[i].values[2], x:dot(penalty(0.05) * x), ROUNDING)
          near(estimates[i].values[3], 3 * arrays.squares(operator.apply(slabs[3].A, x) - b[3]), ROUNDING)
        end
      end)

      for _, form in ipairs { "number", "row" } do
        local function weights_of()
          if form == "number" then return { 2, 0.05, 3 } end
          return { exp(rng:normal(n)), 0.05 * data.ones(slabs[2].A.rows), exp(rng:normal(slabs[3].A.rows)) }
        end

        it("solves under weights by " .. form, function()
          local weights, g = weights_of(), rng:normal(inner + border)
          for _, x in ipairs(solutions(backend:factor(weights), slabs, g)) do
            near(x, matrix(weights):solve(g), ROUNDING)
          end
        end)

        it("has each slab's trace under weights by " .. form, function()
          local weights = weights_of()
          local factor, C = backend:factor(weights), inverse(matrix(weights))
          local of_data, edf = {}, 0
          for k, part in ipairs(parts(weights)) do
            local trace = arrays.diagonal(C * part):sum()
            near(factor:trace(k), trace, ROUNDING)
            of_data[k] = slabs[k].data
            if of_data[k] then edf = edf + trace end
          end
          near(factor:edf(of_data), edf, ROUNDING)
          near(factor:rdf(of_data, 2 * n), 2 * n - edf, ROUNDING)
        end)

        -- A dual form leaves out the determinant of the kernel's norm, which no weight changes.
        it("has the log determinant under weights by " .. form, function()
          local unit, weights = { 1, 1, 1 }, weights_of()
          local constant = slabs[2].dual and backend:factor(unit).logdet - logdet(matrix(unit)) or 0
          near(backend:factor(weights).logdet - constant, logdet(matrix(weights)), ROUNDING)
        end)
      end
    end)
  end

  describe(("the %s back end"):format(name), function()
    it("meets long equalities at its own stiffness", function()
      local rng = data.random(2)
      local C = rng:normal(2, inner + border)
      local backend, slabs, penalty = make(rng, { A = C, long = true, hard = true })
      local sides = zero_sides(slabs)
      sides[1], sides[3] = rng:normal(n), rng:normal(2)
      local H = gram(slabs[1].A, 1) + penalty(0.05)
      local saddle = arrays.stack { arrays.beside { H, C:t() }, arrays.beside { C, data.zeros(2, 2) } }
      local x = saddle:solve(arrays.stack { operator.apply(slabs[1].A, sides[1], true), sides[3] })
      local factor = backend:factor { 1, 0.05, backend.stiffness }
      near(factor:fit(sides).x(), x:slice(1, H.rows), 1e-5) -- the least stiffness is 1e6
      near(factor:trace(3), 2, 1e-5)
    end)
  end)
end
