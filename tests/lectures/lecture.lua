-- Gives a spec `experiment(name, claim, check)`, which runs that script of a lecture once, and checks what it returns.
local lfs = require "lfs"
local support = require "tests.support"

local function run(script)
  return support.temporary_folder(function(folder)
    local figure = folder .. "/figure.svg"
    local globals = setmetatable({ arg = { figure }, print = function() end }, { __index = _G })
    local found = assert(loadfile(script, "t", globals))()
    assert(support.read_file(figure):find "</svg>", "the figure is incomplete")
    return found
  end)
end

-- The second result lists the scripts that have no experiment so far.
return function(lecture, it)
  local folder, covered = "scripts/lectures/" .. lecture, {}
  local function experiment(name, claim, check)
    covered[name .. ".lua"] = true
    it(name .. ": " .. claim, function() check(run(("%s/%s.lua"):format(folder, name))) end)
  end
  local function unchecked()
    local names = {}
    for name in lfs.dir(folder) do
      names[#names + 1] = name:find "%.lua$" and not covered[name] and name or nil
    end
    return names
  end
  return experiment, unchecked
end
