-- Gives arrays the methods that factor them. It adds no global name.
local algebra = require "linalg.algebra"
local methods = require("data.native").methods

for name, method in pairs(algebra.methods) do
  methods[name] = method
end

return {}
