-- A function or solution of several outputs, as the panels of each in turn.
local Outputs = require "model.outputs"
local Several = require "model.several"
local check = require "base.check"
local layers = require "plot.layers"

local outputs = {}

-- More would make panels too small to read.
local MOST_OUTPUTS = 16

---@param value any
---@return boolean
function outputs.is(value) return Outputs.is(value) or getmetatable(value) == Several end

---Raises for a picture that takes one output.
---@param who string
---@param value any
function outputs.refuse(who, value)
  if outputs.is(value) then check.fail("%s takes one output at a time: pick it with :output(j)", who) end
end

---@param who string
---@param value any such that `outputs.is`
---@param layer_of fun(one: any): Layer
---@return Layer
function outputs.layer(who, value, layer_of)
  local names = (Outputs.is(value) and value or value.inside.g).outputs
  if #names > MOST_OUTPUTS then
    check.fail("%s: %d outputs are too many to draw together; :output(j) is one of them", who, #names)
  end
  local each = {}
  for j in ipairs(names) do
    each[j] = layer_of(value:output(j))
  end
  return layers.new(function(view)
    local panels = {}
    for j, name in ipairs(names) do
      for _, panel in ipairs(each[j].draw(view)) do
        panel.title = type(name) == "string" and name or ("output %d"):format(j)
        panels[#panels + 1] = panel
      end
    end
    return panels
  end)
end

return outputs
