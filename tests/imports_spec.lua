-- Imports point down the table of folders in docs/architecture.md, which this spec reads.
local lfs = require "lfs"
local support = require "tests.support"

-- The folders from the top down. Two in one row may not import each other.
local function levels()
  local section = assert(support.read_file("docs/architecture.md"):match "\n## Folders\n(.-)\n## ")
  local level, row = {}, 0
  for cell in section:gmatch "\n| (`.-) |" do
    row = row + 1
    for folder in cell:gmatch "`(%w+)/`" do
      level[folder] = row
    end
  end
  return level
end

local function without_comments(path, text)
  if not path:find "%.lua$" then return text end
  return (text:gsub("%-%-%[%[.-%]%]", ""):gsub("%-%-[^\n]*", ""))
end

-- Every source file, by the name under which others import it: linalg.plan, or linalg/band.h.
local function sources()
  local files = {}
  local function visit(folder)
    for entry in lfs.dir(folder) do
      local path = folder .. "/" .. entry
      if entry:find "%.lua$" or entry:find "%.[ch]$" then
        local name = path:gsub("^modules/", "")
        if name:find "%.lua$" then name = name:sub(1, -5):gsub("/", ".") end
        files[name] = { path = path, text = without_comments(path, support.read_file(path)) }
      elseif not entry:find "^%." and lfs.attributes(path, "mode") == "directory" then
        visit(path)
      end
    end
  end
  visit "modules"
  visit "interp"
  return files
end

local function folder_of(name) return name:match "^%w+" end

-- What a file imports. Any string that is a module's name counts, wherever it stands, so registries do too; and a
-- prefix such as "losses." counts as its folder. Native modules have no file of that name, and need a `require`.
local function imports(text, files, level)
  local found = {}
  for name in text:gmatch '#include "(.-)"' do
    found[name] = true
  end
  for name in text:gmatch 'require%s*%(?%s*"([%w_.]+)"' do
    if level[folder_of(name)] then found[name] = true end
  end
  for name in text:gmatch '"(%w+%.[%w_.]+)"' do
    if files[name] then found[name] = true end
  end
  return found
end

-- The imports that do not point down.
local function upward(graph, level)
  local found = {}
  for name, imported in pairs(graph) do
    for other in pairs(imported) do
      local from, to = folder_of(name), folder_of(other)
      if from ~= to and (level[to] or 0) <= level[from] then found[#found + 1] = name .. " -> " .. other end
    end
  end
  table.sort(found)
  return found
end

-- The files that import themselves, by way of any others.
local function on_cycles(graph)
  local found = {}
  for name in pairs(graph) do
    local reached = {}
    local function visit(from)
      for other in pairs(graph[from] or {}) do
        if not reached[other] then
          reached[other] = true
          visit(other)
        end
      end
    end
    visit(name)
    if reached[name] then found[#found + 1] = name end
  end
  table.sort(found)
  return found
end

-- The lines that compare a `.kind`, or look something up by it.
local function kind_tests(text)
  local found = {}
  for line in text:gmatch "[^\n]+" do
    local tests = line:find "%.kind%s*[=~]=" or line:find "[=~]=%s*[%w_.%[%]]+%.kind%f[^%w_]" or line:find "%.kind%]"
    if tests then found[#found + 1] = line:match "^%s*(.*)" end
  end
  return found
end

local ENGINE =
  { tuning = true, solvers = true, spaces = true, kriging = true, regularizers = true, losses = true, linalg = true }

local function is_specialist(name)
  return name == "solvers.specialist"
    or name == "solvers.interior_point.working_set"
    or name:find "^solvers%.lasso%."
    or name:find "^solvers%.variation%."
end

describe("the source", function()
  local level, files, graph = levels(), sources(), {}
  for name, file in pairs(files) do
    graph[name] = imports(file.text, files, level)
    graph[name][name] = nil -- a message may name its own module's function, as "data.table" does
  end

  it("has each folder in the table, and no other", function()
    local present, listed = {}, {}
    for name in pairs(files) do
      present[folder_of(name)] = true
    end
    for folder in pairs(level) do
      listed[folder] = true
    end
    assert.same(listed, present)
  end)

  it("imports only from folders further down", function() assert.same({}, upward(graph, level)) end)

  it(
    "has no cycle of imports, at the top of a file or inside a function",
    function() assert.same({}, on_cycles(graph)) end
  )

  it("leaves it to the specialists to test a kind", function()
    local found = {}
    for name, file in pairs(files) do
      if ENGINE[folder_of(name)] and not is_specialist(name) then
        local lines = kind_tests(file.text)
        if #lines > 0 then found[file.path] = lines end
      end
    end
    assert.same({}, found)
  end)
end)

describe("the check of imports", function()
  local level, files = { high = 1, side = 1, low = 2 }, { ["high.a"] = true, ["low.b"] = true }

  it("sees requires, includes and registries", function()
    local text = 'local function f() return require("high.native") end\n#include "side/x.h"\nreturn { a = "high.a" }'
    assert.same({ ["high.native"] = true, ["side/x.h"] = true, ["high.a"] = true }, imports(text, files, level))
  end)

  it("finds what points up or sideways, and a cycle through a third file", function()
    local graph = { ["high.a"] = { ["low.b"] = true, ["side.c"] = true }, ["low.b"] = { ["low.d"] = true } }
    graph["low.d"] = { ["high.a"] = true }
    assert.same({ "high.a -> side.c", "low.d -> high.a" }, upward(graph, level))
    assert.same({ "high.a", "low.b", "low.d" }, on_cycles(graph))
  end)

  it(
    "tells a test of a kind from a message that names it",
    function()
      assert.equal(3, #kind_tests 'a.kind == "x"\n"x" ~= b[1].kind\nSET[c.kind]\nfail("%s", d.kind)\nkind == 1')
    end
  )
end)
