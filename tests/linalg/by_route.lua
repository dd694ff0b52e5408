local plan = require "batten.internal" "linalg.plan"

-- Minimizes on a named route, whatever its cost: "dense", "banded" or "sparse", and the last two with "wide "
-- before them to treat the data as long rows. The last unknown is the structured block.
return function(route, problem)
  local method, wide, choose = route:match "%a+$", route:find "^wide" ~= nil, plan.choose
  local _ <close> = setmetatable({}, { __close = function() plan.choose = choose end })
  function plan.choose(setting)
    local blocks, groups = setting.blocks, setting.rows
    local chosen = plan.dense()
    chosen.method, chosen.structured[#blocks] = method, method ~= "dense"
    chosen.main = route == "banded" and #blocks or nil
    for k, group in ipairs(groups) do
      chosen.long[k] = wide and group.role ~= "penalty"
    end
    return chosen
  end
  return minimize(problem)
end
