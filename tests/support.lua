-- What the specs share: comparisons, temporary files, and running the program under test.
local lfs = require "lfs"
local native = require "batten.internal" "base.native"

local support = {}

-- The project's root and the program under test, as absolute paths.
support.root = assert(lfs.currentdir())
local first = 0
while arg[first - 1] do
  first = first - 1
end
support.batten = arg[first]:find "^[^/].*/" and support.root .. "/" .. arg[first] or arg[first]

-- Where two numbers, or two lists of them nested alike, first differ by more than the tolerance; nil if nowhere.
local function difference(actual, expected, tolerance, place)
  if type(actual) == "userdata" then actual = actual:totable() end
  if type(expected) == "userdata" then expected = expected:totable() end
  if type(actual) == "number" and type(expected) == "number" then
    if actual == expected or math.abs(actual - expected) <= tolerance then return nil end
    return ("%s is %.17g, expected %.17g: off by %.3g, beyond %.3g"):format(
      place,
      actual,
      expected,
      math.abs(actual - expected),
      tolerance
    )
  end
  if type(actual) ~= "table" or type(expected) ~= "table" then
    return ("%s is a %s, expected a %s"):format(place, type(actual), type(expected))
  end
  if #actual ~= #expected then return ("%s has %d elements, expected %d"):format(place, #actual, #expected) end
  if #actual == 0 and (next(actual) or next(expected)) then return place .. " is no list of numbers" end
  for i = 1, #expected do
    local found = difference(actual[i], expected[i], tolerance, ("%s[%d]"):format(place, i))
    if found then return found end
  end
end

-- Fails unless two numbers, lists, vectors or matrices have one shape and agree within an absolute tolerance.
-- NaN agrees with nothing.
function support.near(actual, expected, tolerance)
  assert(type(tolerance) == "number", "near needs a tolerance")
  local found = difference(actual, expected, tolerance, "the value")
  if found then error(found, 2) end
end

-- Fails unless fn raises a message that holds each of the words, as plain text. Returns the message.
function support.raises(fn, ...)
  local ok, message = pcall(fn)
  if ok then error("an error was expected, and none was raised", 2) end
  message = tostring(message)
  for _, word in ipairs { ... } do
    if not message:find(word, 1, true) then error(("'%s' is missing from the error: %s"):format(word, message), 2) end
  end
  return message
end

-- The text as one word of a shell command.
function support.quote(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

function support.read_file(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write_file(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
end

local function finally(action) return setmetatable({}, { __close = action }) end

-- Returns use(path of a new, empty folder), and removes the folder however that ends.
function support.temporary_folder(use)
  local folder = os.tmpname()
  assert(os.remove(folder))
  assert(lfs.mkdir(folder))
  local _ <close> = finally(function() os.execute("rm -rf " .. support.quote(folder)) end)
  return use(folder)
end

-- Returns use(path of a temporary file that holds the bytes). The ending may leave out its dot.
function support.with_file(ending, bytes, use)
  return support.temporary_folder(function(folder)
    local path = folder .. "/file." .. ending:gsub("^%.", "")
    support.write_file(path, bytes)
    return use(path)
  end)
end

-- Runs a shell command on the given standard input -> stdout, stderr, status (128 + N after signal N).
function support.shell(command, stdin)
  return support.temporary_folder(function(folder)
    support.write_file(folder .. "/in", stdin or "")
    local at = support.quote(folder)
    local _, how, status = os.execute(("(%s) <%s/in >%s/out 2>%s/err"):format(command, at, at, at))
    if how == "signal" then status = 128 + status end
    return support.read_file(folder .. "/out"), support.read_file(folder .. "/err"), status
  end)
end

-- Runs the program under test -> stdout, stderr, status. The arguments are a list of words, or shell text.
function support.run(arguments, stdin)
  if type(arguments) == "table" then
    local words = {}
    for i, word in ipairs(arguments) do
      words[i] = support.quote(word)
    end
    arguments = table.concat(words, " ")
  end
  return support.shell(support.quote(support.batten) .. " " .. arguments, stdin)
end

-- Calls fn(name) under each vector unit that this processor has.
function support.each_vector_unit(fn)
  local original = native.vector_unit()
  local _ <close> = finally(function() native.vector_unit(original) end)
  for _, name in ipairs { "baseline", "avx2", "avx512" } do
    if native.vector_unit(name) == name then fn(name) end
  end
end

-- Labels that deal n rows to some folds in turn.
function support.in_turn(n, folds)
  return data.linspace(1, n, n):map(function(i) return (i - 1) % folds + 1 end)
end

return support
