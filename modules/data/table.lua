-- Tables of named columns. A table has no fields or methods of its own, so that any name can be a column's.
local captions = require "data.captions"
local check = require "base.check"
local native = require "data.native"
local texts = require "data.texts"

local tables = {}

---@alias Column Array|string[]

---@class TableContents
---@field names string[]
---@field columns Column[]
---@field rows integer
---@field hint? string what to add when a column is unknown
---@field position? table<string, integer|false> by exact name; false for a name that several columns have

---@type table<DataTable, TableContents>
local contents = setmetatable({}, { __mode = "k" })

-- What does the job of a method that other languages' tables have.
local INSTEAD_OF_METHOD = {
  take = "data.rows(d, indices)",
  slice = "data.rows(d, indices)",
  rows = "data.rows(d, indices), or #d to count them",
  where = "data.where(d, test)",
  filter = "data.where(d, test)",
  sort = "data.sort(d, name)",
  groups = "data.groups(d, name)",
  groupby = "data.groups(d, name)",
  split = "data.split(d, share, rng)",
  stack = "data.stack{ d, e }",
  except = "data.except(d, name)",
  copy = "data.except(d)",
  names = "data.names(d)",
  columns = "data.names(d)",
  cols = "#data.names(d)",
}

---@param who string
---@param name string
---@param value any
---@return Column
local function copy_column(who, name, value)
  if type(value) ~= "table" and not native.is_array(value) then
    local hint = type(value) == "number" and ("; for a constant, write %s * data.ones(#d)"):format(value) or ""
    check.fail("%s: column '%s' must be a vector or a list, not %s%s", who, name, check.describe(value), hint)
  end
  local list = native.texts(value) or texts.reason(value) and #value == 0 and {}
  if list then
    return texts.column(list, texts.reason(value) or function(cells)
      local row = native.find_cell(cells, { separator = ",", missing = {} }, native.cell.TEXT) or 1
      return ("column '%s' is not numbers: row %d holds the text \"%s\""):format(name, row, cells[row])
    end)
  end
  local array = native.array(value)
  if array.cols ~= 1 then
    check.fail("%s: column '%s' must be a vector, not a %d by %d matrix", who, name, array.rows, array.cols)
  end
  local copy = native.vector(array)
  return native.is_dates(array) and native.mark_dates(copy) or copy
end

---@param name string
---@return string
local function trim(name) return name:match "^%s*(.*%S)" or "" end

---@param name string
---@return string
local function fold(name)
  name = name:gsub("%s+", " ") -- a spreadsheet's names are often wrapped
  if not utf8.len(name) then return name:lower() end
  local function lower(letter) return utf8.char(native.lower(utf8.codepoint(letter))) end
  return (name:lower():gsub("[\xC2-\xF4][\x80-\xBF]*", lower))
end

---The columns that a name means: those that have it exactly, or else in any letter case.
---@param t TableContents|{ names: string[] }
---@param name string
---@return integer[]
local function matches(t, name)
  if not t.position then
    t.position = {}
    for j, known in ipairs(t.names) do
      t.position[known] = t.position[known] == nil and j
    end
  end
  name = trim(name)
  if t.position[name] then return { t.position[name] } end
  local found, folded = {}, fold(name)
  for j, known in ipairs(t.names) do
    if fold(known) == folded then found[#found + 1] = j end
  end
  return found
end

---@param t TableContents|{ names: string[] }
---@param key any
---@return integer
local function find(t, key)
  if type(key) ~= "string" then
    local j = type(key) == "number" and math.tointeger(key)
    if j and t.names[j] then return j end
    check.fail("the table has no column %s, only %d; %s", check.describe(key), #t.names, check.suggest("", t.names))
  end
  local found = matches(t, key)
  local instead = INSTEAD_OF_METHOD[key] or native.methods[key] and ("d.name:%s(...), on a column"):format(key)
  if #found == 0 and instead then
    local known = check.listed(t.names)
    check.fail("the table has no column '%s', and no methods: write %s. Its columns are %s", key, instead, known)
  elseif #found == 0 then
    check.fail("the table has no column '%s'; %s%s", key, check.suggest(key, t.names), t.hint or "")
  elseif #found > 1 then
    check.fail("'%s' could be column %s; take one by number, as in d[%d]", key, table.concat(found, " or "), found[1])
  end
  return found[1]
end

local meta = { __name = "batten.table" }

---The columns `name[1]`, `name[2]`, ... as a matrix, if the table has those and no column of that name.
---@param t TableContents
---@param name any
---@return Array?
local function gathered(t, name)
  if type(name) ~= "string" or #matches(t, name) > 0 then return nil end
  local columns = {}
  repeat
    local j = t.position[("%s[%d]"):format(name, #columns + 1)]
    columns[#columns + 1] = t.columns[j]
  until not j
  return columns[1] and native.columns(columns)
end

function meta.__index(self, key)
  local t = contents[self]
  local matrix = gathered(t, key)
  if matrix then return matrix end
  local j = find(t, key)
  return captions.name(t.columns[j], { t.names[j] }, { t.columns[j] })
end

function meta.__len(self) return contents[self].rows end

function meta.__names(self) return table.move(contents[self].names, 1, #contents[self].names, 1, {}) end

function meta.__array(self)
  local t = contents[self]
  return captions.name(native.columns(t.columns), t.names, t.columns)
end

---@param t TableContents
---@param j integer
local function remove(t, j)
  table.remove(t.names, j)
  table.remove(t.columns, j)
  t.position = nil
  if #t.names == 0 then t.rows = 0 end
end

---d.name = column adds or replaces a column, and nil removes it.
function meta.__newindex(self, key, value)
  local t = contents[self]
  if value == nil then return remove(t, find(t, key)) end
  local j = type(key) == "string" and #matches(t, key) == 0 and #t.names + 1 or find(t, key)
  local name = t.names[j] or trim(key)
  local column = copy_column("setting a column", name, value)
  if #t.names > 0 and #column ~= t.rows then
    check.fail("column '%s' has %d values, but the table has %d rows", name, #column, t.rows)
  end
  t.names[j], t.columns[j], t.rows, t.position = name, column, #column, nil
end

function meta.__pairs(self)
  local view, j = tables.view(self), 0
  local names = contents[view].names
  return function()
    j = j + 1
    return names[j], names[j] and view[j]
  end
end

function meta.__tostring(self) return require("data.show").table(contents[self]) end

---A table that owns these columns, which are of one length.
---@param names string[]
---@param columns Column[]
---@param hint? string
---@return DataTable
function tables.new(names, columns, hint)
  local self = setmetatable({}, meta)
  contents[self] = { names = names, columns = columns, rows = columns[1] and #columns[1] or 0, hint = hint }
  return self
end

---A table that shares the columns of another, and keeps them whatever that one gains or loses.
---@param d DataTable
---@return DataTable
function tables.view(d)
  local t = contents[d]
  return tables.new(meta.__names(d), table.move(t.columns, 1, #t.columns, 1, {}), t.hint)
end

---@param value any
---@return TableContents?
function tables.contents(value) return contents[value] end

---Where each wanted name is among a table's names, with a gap for one that is absent. No column serves for two: of
---`t` and `T`, a lone column `t` is the first alone.
---@param names string[]
---@param wanted string[]
---@return table<integer, integer>
function tables.places(names, wanted)
  local t, places, served = { names = names }, {}, {}
  for _, exactly in ipairs { true, false } do
    for k, name in ipairs(wanted) do
      local j = not places[k] and #matches(t, name) > 0 and find(t, name)
      if j and not served[j] and (names[j] == name) == exactly then
        places[k] = j
        served[j] = true
      end
    end
  end
  return places
end

---The columns for a function's named coordinates, if the value is a table that has any of them.
---@param who string
---@param d any
---@param names string[]
---@return Column[]?
function tables.coordinates(who, d, names)
  local t = contents[d]
  local places = t and tables.places(t.names, names)
  if not (places and next(places)) then return nil end
  local columns = {}
  for k, name in ipairs(names) do
    if not places[k] then
      local wanted, known = check.listed(names), check.listed(t.names)
      check.fail("%s: the coordinates are %s, and the table has no column '%s'; it has %s", who, wanted, name, known)
    end
    columns[k] = d[places[k]]
  end
  return columns
end

---@param who string
---@param value any
---@return TableContents
local function check_table(who, value)
  return contents[value] or check.fail("%s: a table of columns expected, got %s", who, check.describe(value))
end

---data.table{ { name, column }, ... }
---@param list { [1]: string, [2]: ArrayLike|string[] }[]
---@return DataTable
function tables.from_pairs(list)
  local usage = 'data.table: a list of names with their columns expected, as in data.table{ { "x", x }, { "y", y } }'
  if type(list) ~= "table" or getmetatable(list) or #check.sorted_keys(list) > 0 then check.fail(usage) end
  local names, columns = {}, {}
  for j = 1, #list do
    local pair = list[j]
    if type(pair) ~= "table" or getmetatable(pair) or type(pair[1]) ~= "string" or #pair > 2 then check.fail(usage) end
    check.options("data.table", pair, {}, true)
    names[j] = trim(pair[1])
    columns[j] = copy_column("data.table", names[j], pair[2])
    if #columns[j] ~= #columns[1] then
      check.fail("data.table: column '%s' has %d values, but '%s' has %d", names[j], #columns[j], names[1], #columns[1])
    end
  end
  return tables.new(names, columns)
end

---@param d DataTable
---@return string[]
function tables.names(d)
  check_table("data.names", d)
  return meta.__names(d)
end

---A copy without some columns, given by name or number, one by one or in a list.
---@param d DataTable
---@param ... string|integer|(string|integer)[]
---@return DataTable
function tables.except(d, ...)
  local t, keys = check_table("data.except", d), table.pack(...)
  if keys.n == 1 and type(keys[1]) == "table" then keys = keys[1] end
  local dropped, names, columns = {}, {}, {}
  for i = 1, keys.n or #keys do
    dropped[find(t, keys[i])] = true
  end
  for j, name in ipairs(t.names) do
    if not dropped[j] then
      names[#names + 1] = name
      columns[#names] = copy_column("data.except", name, t.columns[j])
    end
  end
  return tables.new(names, columns)
end

return tables
