-- A temporary folder with a study in it, as s.lua.
local support = require "tests.support"

local Place = {}
Place.__index = Place

function Place:write(name, text) support.write_file(self.folder .. "/" .. name, text) end

function Place:read(name) return support.read_file(self.folder .. "/" .. name) end

function Place:has(name)
  local file <close> = io.open(self.folder .. "/" .. name)
  return file ~= nil
end

-- Runs shell text there, in which $B is the program -> stdout, stderr, status.
function Place:shell(text)
  return support.shell(("cd %s && B=%s && %s"):format(support.quote(self.folder), support.quote(support.batten), text))
end

-- The same, for a command that must end with the status -> stdout, stderr.
function Place:expect(status, text)
  local output, errors, actual = self:shell(text)
  assert(actual == status, ("status %d, not %d, from %s\n%s%s"):format(actual, status, text, output, errors))
  return output, errors
end

function Place:results(out) return data.read(("%s/%s/results.csv"):format(self.folder, out or "s.out")) end

-- How many runs have called count() since this was last asked.
function Place:counted()
  local count = self:has "count" and #self:read "count" or 0
  os.remove(self.folder .. "/count")
  return count
end

function Place:assert_same_files(a, b)
  for _, name in ipairs { "/results.csv", "/lock.json", "/report.html" } do
    assert(self:read(a .. name) == self:read(b .. name), b .. name .. " differs")
  end
end

-- The script can call count(), and flag(name), which looks for a file without making it an input.
local HELPERS = 'local function count() io.open("count", "a"):write("x"):close() end '
  .. 'local function flag(name) return os.execute("test -e " .. name) end '

function Place:script(text) self:write("s.lua", HELPERS .. text) end

return {
  with = function(script, use)
    return support.temporary_folder(function(folder)
      local place = setmetatable({ folder = folder }, Place)
      place:script(script)
      return use(place)
    end)
  end,
  holds = function(text, ...)
    for _, part in ipairs { ... } do
      if not text:find(part, 1, true) then error(("'%s' is missing from: %s"):format(part, text), 2) end
    end
  end,
}
