-- Gives arrays the methods that factor them, and `data` its sparse matrices.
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

return {}
