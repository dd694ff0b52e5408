-- Errors in plain words for operators and calls that the model's objects do not have.
local arity = require "base.arity"
local check = require "base.check"

local misuse = {}

local OPERATORS = { "add", "sub", "mul", "div", "mod", "idiv", "pow", "unm", "lt", "le" }

---Makes each operator that a class lacks raise the hint.
---@param class table
---@param hint string
function misuse.refuse_operators(class, hint)
  for _, name in ipairs(OPERATORS) do
    class["__" .. name] = rawget(class, "__" .. name) or function() check.fail("%s", hint) end
  end
end

---Makes each method refuse a call that was written with a dot, or with too many arguments.
---@param methods table<string, function>
---@param class table
---@param receiver string what the message calls the object
function misuse.require_colon(methods, class, receiver)
  for name, method in pairs(methods) do
    methods[name] = function(self, ...)
      if getmetatable(self) ~= class then check.fail("call %s with a colon: %s:%s(...)", name, receiver, name) end
      return method(self, ...)
    end
  end
  arity.guard(class.__name, methods)
end

return misuse
