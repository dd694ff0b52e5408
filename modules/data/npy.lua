-- NumPy's .npy files: a magic string, a version, a Python dictionary that describes the array, and its bytes.
local check = require "base.check"
local input = require "data.input"
local native = require "data.native"
local note = require "base.note"

local npy = {}

local MAGIC = "\x93NUMPY"
local LONGEST_HEADER, LONGEST_EMPTY_SIDE = 65535, 1000000
local OUR_ORDER = string.pack("=I2", 1) == "\1\0" and "<" or ">"
local SIZES = { f = "248", i = "1248", u = "1248", b = "1" }

---@param path string
---@param file file*
---@param start string the magic string and the version
---@return string
local function read_header(path, file, start)
  if #start < 8 or start:sub(1, 6) ~= MAGIC then check.fail("%s is not a NumPy .npy file", path) end
  local version = start:byte(7)
  if version < 1 or version > 3 then check.fail("%s: version %d of the .npy format is not supported", path, version) end
  local function take(count)
    local bytes = file:read(count) or ""
    if #bytes < count then check.fail("%s is cut short: it ends within its header", path) end
    return bytes
  end
  local size = version == 1 and 2 or 4
  local length = string.unpack("<I" .. size, take(size))
  if length > LONGEST_HEADER then
    check.fail("%s: its header claims %d bytes, and the limit is %d", path, length, LONGEST_HEADER)
  end
  return (take(length):gsub('"', "'"))
end

---@param path string
---@param header string
---@return string kind, integer size, boolean swapped
local function element_type(path, header)
  local name = header:match "'descr'%s*:%s*'([^']*)'"
  local order, kind, size = (name or ""):match "^([<>|=]?)([fiub])(%d)$"
  if not kind or not SIZES[kind]:find(size) then
    local found = name and name:match "^[%w<>|=%[%]]+$" or "records"
    check.fail("%s holds elements of type %s; only real numbers, integers and booleans can be read", path, found)
  end
  local swapped = order:find "[<>]" ~= nil and order ~= OUR_ORDER
  return kind == "b" and "u" or kind, tonumber(size, 10), swapped
end

---@param path string
---@param header string
---@return number[] sides, boolean by_columns
local function layout(path, header)
  local shape, order = header:match "'shape'%s*:%s*%(([%dL, ]*)%)", header:match "'fortran_order'%s*:%s*(%a+)"
  if not shape or (order ~= "True" and order ~= "False") then
    check.fail("%s: the .npy header is damaged: it gives no shape or order", path)
  end
  local sides = {}
  for side in shape:gmatch "%d+" do
    sides[#sides + 1] = tonumber(side) + 0.0
  end
  if #sides > 2 then check.fail("%s has %d dimensions; only vectors and matrices can be read", path, #sides) end
  if #sides == 2 and math.min(sides[1], sides[2]) == 0 and math.max(sides[1], sides[2]) > LONGEST_EMPTY_SIDE then
    check.fail("%s: its header claims an empty matrix of %g by %g", path, sides[1], sides[2])
  end
  return { sides[1] or 1, sides[2] }, order == "True"
end

---@param path string
---@param file file*
---@param wanted number bytes
local function check_length(path, file, wanted)
  local left = input.left(file) or wanted
  if wanted > left then
    check.fail("%s is cut short: its header claims %.0f bytes of data, but it holds %d", path, wanted, left)
  end
  if wanted < left then note(("%s: passed over %.0f bytes after the array"):format(path, left - wanted)) end
end

---@param path string
---@param options? table
---@return Array
function npy.read(path, options)
  check.options("data.read of a .npy file", options, {})
  local file <close>, start = input.open(path, #MAGIC + 2)
  local header = read_header(path, file, start)
  local sides, by_columns = layout(path, header)
  local kind, size, swapped = element_type(path, header)
  local rows, cols = sides[1], sides[2]
  check_length(path, file, rows * (cols or 1) * size)
  local transposed = cols and not by_columns
  if transposed then
    rows, cols = cols, rows
  end
  local array, failure = native.read_binary(file, kind, size, swapped, rows, cols)
  if not array then check.fail("cannot read %s: %s", path, failure) end
  return transposed and array:t() or array
end

---@param path string
---@param value ArrayLike
function npy.write(path, value)
  local array = native.array(value)
  local is_matrix = native.is_matrix(array)
  local header = ("{'descr': '%sf8', 'fortran_order': %s, 'shape': (%d,%s), }"):format(
    OUR_ORDER,
    is_matrix and "True" or "False",
    array.rows,
    is_matrix and " " .. array.cols or ""
  )
  header = header .. (" "):rep(-(#MAGIC + 4 + #header + 1) % 64) .. "\n" -- the data start at a multiple of 64
  require "data.save"(path, function(file)
    local done, why = file:write(MAGIC, "\1\0", string.pack("<s2", header))
    if not done then return nil, why end
    return native.write_binary(file, array)
  end)
end

return npy
