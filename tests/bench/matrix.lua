-- Times every space under every loss and term, with lambda chosen, and prints a Markdown table of seconds, with the
-- errors in brackets. `make matrix` starts it. Each cell is a process of its own.
local cells = require "tests.bench.cells"
local support = require "tests.support"

local quote = support.quote
local folder = support.batten:match "^(.*)/"

-- Seconds after which a cell is given up.
local PATIENCE = 120

local HOSTS = {
  script = function(code) return ("%s -e %s"):format(quote(support.batten), quote(code)) end,
  require = function(code)
    local spread = 'for name, value in pairs(require "batten") do _G[name] = value end '
    return ("env LUA_CPATH=%s lua5.4 -e %s"):format(quote(folder .. "/?.so"), quote(spread .. code))
  end,
  python = function(code)
    local program = "import batten, sys; batten.run(sys.argv[1])"
    local path = quote(folder .. "/python")
    return ("env PYTHONPATH=%s /usr/bin/python3 -c %s %s"):format(path, quote(program), quote(code))
  end,
}

-- The keys in order, or those of them that the command line names.
local function chosen(set)
  local all, named = {}, {}
  for key in pairs(set) do
    all[#all + 1] = key
  end
  table.sort(all)
  for _, word in ipairs(arg) do
    named[#named + 1] = set[word] and word or nil
  end
  return named[1] and named or all
end

local host = assert(HOSTS[os.getenv "FROM"], "FROM is script, require or python")
local n, losses, passed = math.tointeger(tonumber(os.getenv "SIZE") or 1e4), chosen(cells.losses), true
print(("| space | term | %s |\n|---|---|%s"):format(table.concat(losses, " | "), ("---|"):rep(#losses)))
for _, space_name in ipairs(chosen(cells.spaces)) do
  for _, term in ipairs(chosen(cells.terms)) do
    local line = {}
    for i, loss_name in ipairs(losses) do
      local code = ('dofile "tests/bench/cells.lua".run(%q, %q, %q, %d)'):format(space_name, loss_name, term, n)
      local output, _, status = support.shell(("timeout %d %s"):format(PATIENCE, host(code)))
      line[i] = status == 0 and output:match "[^\n]*" or status == 124 and "slow" or "FAILED"
      passed = passed and line[i] ~= "FAILED"
      if line[i] == "" then break end
    end
    if line[1] ~= "" then print(("| %s | %s | %s |"):format(space_name, term, table.concat(line, " | "))) end
  end
end
os.exit(passed, true)
