-- An auto() on one of several losses stands for an unknown ratio of their noises. A score of the pooled errors would
-- take all weight from the worse loss, so each noise gets a logarithm of its own, as it does in a likelihood.
local check = require "base.check"

---The losses whose weights keep their ratios while a task is done.
---@class Noise
---@field terms integer[]
---@field rows integer
---@field main boolean whether the main loss is among them, whose multiplier no search moves

local noises = {}

---@param model Model
---@param task Task
---@return Noise[]
function noises.of(model, task)
  local list, by_auto = {}, {}
  for k, term in ipairs(model.terms) do
    if term.role == "loss" then
      local key = term.auto and not task.given[term.auto] and term.auto or "fixed"
      if not by_auto[key] then
        by_auto[key] = { terms = {}, rows = 0, main = false }
        list[#list + 1] = by_auto[key]
      end
      local noise = by_auto[key]
      table.insert(noise.terms, k)
      noise.rows = noise.rows + #term.b
      noise.main = noise.main or k == model.main
    end
  end
  return list
end

---The weighted sum of something over a noise's losses, without the factor that is being chosen.
---@param noise Noise
---@param multipliers number[]
---@param of fun(k: integer): number
---@return number
function noises.total(noise, multipliers, of)
  local total = 0
  for _, k in ipairs(noise.terms) do
    total = total + multipliers[k] * of(k)
  end
  return noise.main and total or total / multipliers[noise.terms[1]]
end

---For a rule that can only pool.
---@param model Model
---@param task Task
function noises.need_one(model, task)
  if #noises.of(model, task) == 1 then return end
  local sentence = '%s: the rule "%s" cannot weigh these losses against each other; use auto() or "cv", or give '
    .. "their weights"
  check.fail(sentence, task.who, task.rule.name)
end

return noises
