-- Gives arrays the methods that factor them, and `data` its sparse matrices. Its one global is `convolve`.
local algebra = require "linalg.algebra"
local methods = require("data.native").methods

for name, method in pairs(algebra.methods) do
  methods[name] = method
end

rawset(
  require("data.api").data,
  "sparse",
  function(...) return require("linalg.sparse_matrix").new("data.sparse", ...) end
)
require("data.formats").mtx = function() return (require "linalg.mtx") end

---@param a ArrayLike|Expression
---@param taps ArrayLike
---@param options? table
---@return Array|Expression
local function convolve(a, taps, options)
  local meta = getmetatable(a)
  if type(meta) == "table" and meta.__convolve then return meta.__convolve(a, taps, options) end
  return require("linalg.operators.convolution").of_array(a --[[@as ArrayLike]], taps, options)
end

return { convolve = convolve }
