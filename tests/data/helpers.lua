-- What the specs of the data module share.
local support = require "tests.support"

local helpers = {}

-- Returns the notes of fn, as they would be printed, and then its result.
function helpers.notes_of(fn)
  local note, written = require "batten.internal" "base.note", {}
  local before = note.listen(function(sentence) written[#written + 1] = "note: " .. sentence .. "\n" end)
  local ok, result = pcall(fn)
  note.listen(before)
  if not ok then error(result, 0) end
  return table.concat(written), result
end

-- Reads a file that holds the bytes -> its value, and the notes.
function helpers.read(bytes, options, ending)
  local notes, value = helpers.notes_of(function()
    return support.with_file(ending or "csv", bytes, function(path) return data.read(path, options) end)
  end)
  return value, notes
end

-- The bytes that data.write makes of a value.
function helpers.written(value, ending)
  return support.with_file(ending or "csv", "", function(path)
    data.write(path, value)
    return support.read_file(path)
  end)
end

-- The elements as text that tells every double from every other, and in which NaN equals NaN.
function helpers.exact(v)
  local texts = {}
  for i = 1, #v do texts[i] = v[i] ~= v[i] and "NaN" or ("%a"):format(v[i]) end
  return texts
end

function helpers.is_nan(x) assert(x ~= x, "NaN expected, got " .. x) end

-- A seeded function that draws a whole number from 1 to n.
function helpers.dice(seed)
  local rng = data.random(seed)
  return function(n) return math.floor(rng:uniform() * n) + 1 end
end

return helpers
