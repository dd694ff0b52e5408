-- Matrix Market's files: a banner, remarks, the sizes, and then a row, a column and a value for each entry, or else all
-- the values by columns. A symmetric matrix lists one triangle.
local Matrix = require "linalg.sparse_matrix"
local Source = require "data.delimited.source"
local arrays = require "linalg.arrays"
local check = require "base.check"
local reader = require "data.delimited.read"
local save = require "data.save"

local mtx = {}

local BANNER = "%%MatrixMarket matrix coordinate real general"
local NUMBERS_AN_ENTRY = { real = 3, double = 3, integer = 3, ["unsigned-integer"] = 3, pattern = 2 }
-- What an entry is multiplied by across the diagonal.
local MIRRORS = { general = 0, symmetric = 1, hermitian = 1, ["skew-symmetric"] = -1 }

---@class MarketHeader
---@field listed boolean whether entries come with their places
---@field width integer numbers an entry
---@field mirror number
---@field rows number
---@field cols number
---@field count number of the entries
---@field start integer their offset

---@param source Source
---@param at integer
---@return integer the offset of the first line from there that is neither empty nor a remark
local function past_remarks(source, at)
  at = source.text:skip_empty(at)
  while source:line(at):find "^%s*[%%#]" do
    at = source.text:skip_empty(source.text:skip(at, 1))
  end
  return at
end

---@param source Source
---@return MarketHeader
local function read_header(source)
  local at = source.text:skip_empty(source.start)
  local form, field, symmetry = source:line(at):lower():match "^%s*%%+%s*matrixmarket%s+matrix%s+(%a+)%s+(%S+)%s*(%S*)"
  if field == "complex" then source:fail "it holds complex numbers, and only real ones can be read" end
  local header = { listed = form == "coordinate", mirror = MIRRORS[symmetry == "" and "general" or symmetry] }
  if not ((header.listed or form == "array") and NUMBERS_AN_ENTRY[field] and header.mirror) then
    source:fail("a Matrix Market file starts like '%s', unlike %s", BANNER, source:cite(at))
  end
  header.width = header.listed and NUMBERS_AN_ENTRY[field] or 1
  at = past_remarks(source, at)
  local rows, cols, count = source:line(at):gsub("%%.*", ""):match "^%s*(%d+)%s+(%d+)%s*(%d*)%s*$"
  if not rows or header.listed == (count == "") then
    local wanted = header.listed and "rows, columns and entries" or "rows and columns"
    source:fail("the numbers of %s belong at %s", wanted, source:cite(at))
  end
  header.rows = tonumber(rows) + 0.0
  header.cols = tonumber(cols) + 0.0
  if header.mirror ~= 0 and header.rows ~= header.cols then source:fail("it is %s, but not square", symmetry) end
  local whole = header.mirror == 0 and header.rows * header.cols or header.rows * (header.rows + header.mirror) / 2
  header.count = tonumber(count) or whole
  header.start = past_remarks(source, source.text:skip(at, 1))
  return header
end

---@param source Source
---@param header MarketHeader
---@return Array a column for each entry
local function read_entries(source, header)
  local wanted, parts, total, at = 1.0 * header.count * header.width, {}, 0, header.start
  repeat
    local room = math.min(math.max(wanted - total, 0), (source.text:size() - at) // 2) -- a number takes two bytes
    local numbers, found, stray = arrays.read_grid(source.text, at, room, 0 / 0)
    if stray and not source:line(stray):find "^[%%#]" then
      source:fail("text where a number belongs, at %s", source:cite(stray))
    end
    parts[#parts + 1] = arrays.rows(numbers, 0, math.min(found, #numbers))
    total = total + found
    at = stray and past_remarks(source, stray)
  until not at
  if total ~= wanted then
    source:fail("its header gives %.15g entries, which take %.15g numbers, but %d follow", header.count, wanted, total)
  end
  return arrays.reshape(arrays.stack(parts), header.width, total // header.width)
end

---@param source Source
---@param header MarketHeader
---@param i Array
---@param j Array
---@param values Array
---@return SparseMatrix
local function assembled(source, header, i, j, values)
  local A = Matrix.new(source.path, i, j, values, header.rows, header.cols)
  if header.mirror == 0 or #i == 0 then return A end
  if (i - j):max() > 0 and (i - j):min() < 0 then
    source:fail "it is called symmetric, but has entries on both sides of the diagonal; call it general"
  end
  local off = arrays.where(arrays.abs(i - j), 0)
  return A + header.mirror * Matrix.new(source.path, j:take(off), i:take(off), values:take(off), A.rows, A.cols)
end

---@param path string
---@param given? table
---@return SparseMatrix|Array
function mtx.read(path, given)
  local options = reader.options(check.options("data.read of a .mtx file", given, { "skip", "encoding" }))
  local text <close> = reader.load(path, options)
  local source = Source.new(path, text, options)
  local header = read_header(source)
  local entries = read_entries(source, header)
  if header.listed then
    local values = header.width == 3 and entries:row(3) or arrays.ones(entries.cols)
    return assembled(source, header, entries:row(1), entries:row(2), values)
  end
  if header.mirror == 0 then return arrays.reshape(entries, header.rows, header.cols) end
  local places = arrays.mesh(arrays.range(1, header.rows), arrays.range(1, header.cols))
  places = places:take(arrays.where(places:col(1) - places:col(2) + header.mirror / 2, 0))
  return assembled(source, header, places:col(1), places:col(2), entries:row(1)):dense()
end

---@param path string
---@param value SparseMatrix|ArrayLike
function mtx.write(path, value)
  local head, columns
  if Matrix.stored_in(value) then
    head = ("%s\n%d %d %d\n"):format(BANNER, value.rows, value.cols, value.entries)
    columns = { value:triplets() }
  else
    local A = arrays.array(value)
    head = ("%s\n%d %d\n"):format(BANNER:gsub("coordinate", "array"), A.rows, A.cols)
    columns = { arrays.flat(A) }
  end
  save(path, function(file)
    local done, why = file:write(head)
    if not done then return nil, why end
    return arrays.write_rows(file, columns, #columns[1], " ")
  end)
end

return mtx
