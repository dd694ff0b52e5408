-- Every Lua block of the docs, and every script, runs alone and without error.
-- Those of the reference are run by help/reference_spec.lua, which also checks what they print, and the
-- lectures, which the gallery repeats, by the specs in lectures/.
local lfs = require "lfs"
local support = require "tests.support"

local function files(find_arguments)
  local found = {}
  for path in support.shell("find " .. find_arguments):gmatch "[^\n]+" do
    found[#found + 1] = path
  end
  table.sort(found)
  return found
end

-- The ```lua blocks of a page. Blank lines lead each, so that an error names the line of the page.
local function blocks(page)
  local found, open, number = {}, nil, 0
  for line in io.lines(page) do
    number = number + 1
    if open and line:find "^%s*```" then
      found[#found + 1], open = open, nil
    elseif open then
      open.code = open.code .. line .. "\n"
    elseif line:find "^%s*```lua%s*$" then
      open = { line = number, code = ("\n"):rep(number) }
    end
  end
  assert(not open, page .. " ends inside a block of code")
  return found
end

-- The tutorial's blocks follow from each other.
local function joined(list)
  local whole = { line = list[1].line, code = "" }
  for _, block in ipairs(list) do
    local _, lines = whole.code:gsub("\n", "")
    whole.code = whole.code .. block.code:sub(lines + 1)
  end
  return whole
end

-- In a fresh folder, so that what a script writes is thrown away; `scripts` there is the project's.
local function assert_runs(script)
  support.temporary_folder(function(folder)
    assert(lfs.link(support.root .. "/scripts", folder .. "/scripts", true))
    local quote = support.quote
    local command = ("cd %s && %s %s"):format(quote(folder), quote(support.batten), quote(script))
    local _, errors, status = support.shell(command)
    assert.equal(0, status, errors)
  end)
end

describe("the docs", function()
  for _, page in ipairs(files "README.md docs -name '*.md' ! -name reference.md ! -name gallery.md") do
    for _, block in ipairs(page == "docs/tutorial.md" and { joined(blocks(page)) } or blocks(page)) do
      it(
        ("run the block at %s:%d"):format(page, block.line),
        function() support.with_file("lua", block.code, assert_runs) end
      )
    end
  end
end)

-- The studies are run by study/examples_spec.lua, against their locks.
describe("the scripts", function()
  for _, script in ipairs(files "scripts -name '*.lua' ! -path 'scripts/lectures/*' ! -path 'scripts/studies/*'") do
    it("run: " .. script, function() assert_runs(script) end)
  end
end)
