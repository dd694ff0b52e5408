-- A fitted function of several outputs. Those with data in the same rows are a group, with one basis and, up to a
-- factor each, one posterior.
local Fitted = require "model.fitted"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local misuse = require "model.misuse"

---@class OutputGroup
---@field blend Fitted has the basis, and the posterior that the outputs' are multiples of
---@field columns Array which outputs it holds
---@field Z Array their coefficients
---@field ratios Array those multiples, of the variances
---@field noises? Array the same for a new observation's noise, where they differ

---@class Outputs
---@field groups OutputGroup[]
---@field count integer
---@field output_names string[]|false
local Outputs = { __name = "a fitted function of several outputs" }
local methods = {}

local SHARED = { "dimension", "kernel", "names", "rotate", "scale", "sphere" }

---@param groups OutputGroup[]
---@param names? string[]
---@return Outputs
function Outputs.new(groups, names)
  local count = 0
  for _, group in ipairs(groups) do
    count = count + #group.columns
  end
  return setmetatable({ groups = groups, count = count, output_names = names or false }, Outputs)
end

---@param value any
---@return boolean
function Outputs.is(value) return getmetatable(value) == Outputs end

---@param g Outputs
---@param which any a number or a name
---@return integer
function Outputs.place(g, which)
  if type(which) ~= "string" or not g.output_names then
    return check.integer("output", "the number", which, 1, g.count)
  end
  for j, name in ipairs(g.output_names) do
    if name == which then return j end
  end
  local sentence = "output: there is none named '%s'; %s"
  check.fail(sentence, which, check.suggest(which, g.output_names)) ---@diagnostic disable-line: missing-return
end

---@param posterior Posterior
---@param group OutputGroup
---@param i number
---@return Posterior
local function scaled(posterior, group, i)
  local kriging, ratio = posterior.krigings[1], group.ratios[i]
  return copy(posterior, {
    variance = posterior.variance and ratio * posterior.variance,
    noise = posterior.noise and (group.noises or group.ratios)[i] * posterior.noise,
    krigings = { kriging and copy(kriging, { scale = ratio * kriging.scale }) },
  })
end

---@param g Outputs
---@param which integer|string
---@return Fitted
function methods.output(g, which)
  local j = Outputs.place(g, which)
  for _, group in ipairs(g.groups) do
    local i, blend = arrays.where(group.columns, j - 1, j):totable()[1], group.blend
    ---@return Posterior?, string?
    local function posterior()
      local whole, why = blend.posterior()
      return whole and scaled(whole, group, i), why
    end
    if i then return Fitted.new(blend.basis, group.Z:col(i), nil, posterior, blend.column_names or nil) end
  end
  error "every output is in a group"
end

---The groups' columns in the order of the outputs; a vector, if they are of one site that was given as numbers.
---@param g Outputs
---@param of fun(group: OutputGroup): Array, boolean
---@return Array
local function gathered(g, of)
  local parts, columns, single = {}, {}, false
  for i, group in ipairs(g.groups) do
    parts[i], single = of(group)
    columns[i] = group.columns
  end
  local all = #parts == 1 and parts[1] or arrays.take_columns(arrays.beside(parts), arrays.order(arrays.stack(columns)))
  return single and all:row(1) or all
end

function Outputs.__call(g, ...)
  local X, single = Fitted.sites_for(g.groups[1].blend, "a fitted function", ...)
  return gathered(
    g,
    function(group) return functionals.apply(group.blend.basis, { sites = X, scale = 1 }, group.Z), single end
  )
end

---A multiple of the errors, from that of each group's blend.
---@param g Outputs
---@param of fun(blend: Fitted|table): number|Array
---@return Array
local function errors(g, of)
  return gathered(g, function(group)
    local own, list = of(group.blend), {}
    local single = type(own) == "number"
    for i, j in ipairs(group.columns) do
      local one = group.noises and of(methods.output(g, j)) or math.sqrt(group.ratios[i]) * own
      list[i] = single and arrays.array { one } or one
    end
    return arrays.beside(list), single
  end)
end

---@param g Outputs
---@param ... any
---@return Array
function methods.stderr(g, ...)
  local given = table.pack(...)
  return errors(g, function(blend) return blend:stderr(table.unpack(given, 1, given.n)) end)
end

---@param g Outputs
---@param ... any
---@return Array, Array
function methods.band(g, ...)
  local given = table.pack(...)
  local half = errors(g, function(blend)
    local low, high = blend:band(table.unpack(given, 1, given.n))
    return (high - low) / 2
  end)
  local where = Fitted.after_sites(g.groups[1].blend, ...)
  local values = g(table.unpack(where, 1, where.n))
  return values - half, values + half
end

---What a method gives for each output.
---@param g Outputs
---@param name string
---@param ... any
---@return any[]
local function each(g, name, ...)
  local list = {}
  for j = 1, g.count do
    local own = methods.output(g, j) --[[@as table]]
    list[j] = own[name](own, ...)
  end
  return list
end

for _, name in ipairs { "gradient", "sample" } do
  methods[name] = function(g, ...) return each(g, name, ...) end
end

for _, name in ipairs { "derivative", "integral" } do
  methods[name] = function(g, ...)
    local list = each(g, name, ...)
    return type(list[1]) == "number" and arrays.array(list) or arrays.beside(list)
  end
end

function Outputs.__index(g, key)
  if methods[key] then return methods[key] end
  if key == "outputs" then return g.output_names and copy(g.output_names) or arrays.range(1, g.count):totable() end
  for _, name in ipairs(SHARED) do
    if key == name then return g.groups[1].blend[key] end
  end
  local known = table.concat(check.sorted_keys(methods), ", ") .. ", outputs, " .. table.concat(SHARED, ", ")
  check.fail(
    "a function of several outputs has no '%s', but %s. g:output(j) is one of them alone",
    tostring(key),
    known
  )
end

function Outputs.__newindex(_, key) check.fail("a fitted function cannot be changed, so '%s' cannot be set", key) end

misuse.refuse_operators(Outputs, "a fitted function has values only at sites: write g(x), not g")
misuse.require_colon(methods, Outputs, "g")

function Outputs.__tostring(g) return require("model.show").outputs(g) end

return Outputs
