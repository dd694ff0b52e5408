-- The public names of the data module. Tables and file formats load on first use, to keep start-up short.
local check = require "base.check"
local native = require "data.native"

---@param module string
---@param name string
---@return function
local function lazy(module, name)
  return function(...) return require(module)[name](...) end
end

native.metatable.__tostring = lazy("data.show", "array")

---@param list ArrayLike[]
---@return Array
local function columns(list)
  local A = native.columns(list)
  check.options("data.columns", list, {}, true)
  if #list > 1000 then return A end
  return require("data.captions").carry(A, table.unpack(list))
end

---@param seconds ArrayLike
---@return Array
local function dates(seconds) return native.mark_dates(native.vector(seconds)) end

local data = {
  vector = native.vector,
  matrix = native.matrix,
  columns = columns,
  zeros = native.zeros,
  ones = native.ones,
  eye = native.eye,
  linspace = native.linspace,
  geomspace = native.geomspace,
  mesh = native.mesh,
  random = native.random,
  read = lazy("data.files", "read"),
  write = lazy("data.files", "write"),
  table = lazy("data.table", "from_pairs"),
  names = lazy("data.table", "names"),
  except = lazy("data.table", "except"),
  where = lazy("data.select", "where"),
  rows = lazy("data.select", "rows"),
  sort = lazy("data.select", "sort"),
  groups = lazy("data.select", "groups"),
  split = lazy("data.select", "split"),
  stack = lazy("data.stack", "stack"),
  date = lazy("data.delimited.meaning", "date"),
  dates = dates,
  day = 86400,
  year = 31556952, -- 365.2425 days
}

return {
  data = check.namespace("data", data),
  sin = native.sin,
  cos = native.cos,
  tanh = native.tanh,
  exp = native.exp,
  log = native.log,
  sqrt = native.sqrt,
  abs = native.abs,
  sign = native.sign,
  tan = native.tan,
  atan = native.atan,
  floor = native.floor,
  round = native.round,
  logistic = native.logistic,
  normal_cdf = native.normal_cdf,
  clip = native.clip,
  pi = math.pi,
  diff = native.diff,
}
