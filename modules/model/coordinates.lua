-- The names of a function's coordinates. A function whose coordinates all have names finds them by name in a table
-- that has any of them; all other sites go by position.
--
-- An unknown's sites are put in order as each expression is written, by the names that it has by then. It may serve in
-- several problems, so each problem checks that this order is its own.
local captions = require "data.captions"
local check = require "base.check"
local sites = require "model.sites"
local tables = require "data.table"

local coordinates = {}

---The columns that one use of an unknown function took.
---@class Columns
---@field names? string[] in the order of the coordinates
---@field offered? string[] all the names of the table, if the sites were one
---@field own_map? Operator the map that a gradient or an integral starts with
---@field undecided? boolean whether an integral's ends were two vectors, which may yet prove to be one box's corners

---The names of all the columns, unless one has none or two have the same.
---@param X Array
---@return string[]?
local function names_of(X)
  local names, seen = {}, {}
  for j = 1, X.cols do
    local name = captions.of(X, j).name
    if not name or name == "" or seen[name] then return nil end
    names[j] = name
    seen[name] = true
  end
  return names
end

---A table beside other sites cannot be put in order, so it must be in order already.
---@param who string
---@param names string[]
---@param X Array
local function check_order(who, names, X)
  local given = {}
  for j = 1, X.cols do
    given[j] = captions.of(X, j).name or ""
  end
  for k, j in pairs(tables.places(given, names)) do
    if j ~= k then
      check.fail("%s: '%s' is coordinate %d, not %d; give all coordinates in one table", who, names[k], k, j)
    end
  end
end

---As `sites.labelled`, for a function whose coordinates may have names.
---@param who string
---@param names? string[]
---@param takes_text? TakesText
---@param ... any
---@return Array, boolean single, boolean? by_name
function coordinates.sites(who, names, takes_text, ...)
  if not names then return sites.labelled(who, takes_text, ...) end
  local count = select("#", ...)
  local columns = count == 1 and tables.coordinates(who, ..., names)
  if columns then return sites.labelled(who, takes_text, table.unpack(columns)), false, true end
  local X, single = sites.labelled(who, takes_text, ...)
  for k = 1, single and 0 or count do
    if tables.contents((select(k, ...))) then check_order(who, names, X) end
  end
  return X, single
end

---The sites of one use of an unknown. Its first named sites name its coordinates, and so does a table with other names.
---@param who string
---@param f Unknown
---@param ... any
---@return Array, boolean single, Columns
function coordinates.use(who, f, ...)
  local takes_text = f.space.takes_text and function(axis, texts) return f.space.takes_text(f.options, axis, texts) end
  local X, single, by_name = coordinates.sites(who, f.names, takes_text, ...)
  local columns = { names = by_name and f.names or names_of(X) }
  if select("#", ...) == 1 then columns.offered = sites.names((...)) end
  if not f.names or #f.names ~= X.cols or columns.offered and columns.names then f.names = columns.names end
  return X, single, columns
end

---Raises if a part took a table's columns otherwise than a function with these names does.
---@param who string
---@param part Part
---@param names? string[]
function coordinates.check(who, part, names)
  local columns = part.columns
  if not (columns and columns.offered) then return end
  local taken = assert(columns.names or columns.offered)
  local agrees = #taken == #columns.offered
  if names and next(tables.places(columns.offered, names)) then
    local places = tables.places(taken, names)
    agrees = #taken == #names
    for k = 1, #names do
      agrees = agrees and places[k] == k
    end
  end
  if not agrees then
    check.fail(
      "%s: a function took %s from a table of %s, because of how it was used elsewhere; make a new function for "
        .. "each set of coordinates, or give it the columns one by one",
      who,
      check.listed(taken),
      check.listed(columns.offered)
    )
  end
end

---Names each function's coordinates after the first of its uses that chose them all itself, the data's terms first.
---@param problem Problem|table
---@return table<Unknown, string[]>
function coordinates.settle(problem)
  local parts, names = {}, {}
  for _, data in ipairs { true, false } do
    for _, term in ipairs(problem.terms) do
      local own = (term.role == "loss") == data and term.parts and term.members[1].clause.expression.parts or {}
      table.move(own, 1, #own, #parts + 1, parts)
    end
  end
  for _, part in ipairs(parts) do
    local columns = part.columns
    if columns and columns.names and #columns.names == #(columns.offered or columns.names) then
      names[part.unknown] = names[part.unknown] or columns.names
    end
  end
  for _, part in ipairs(parts) do
    coordinates.check(problem.who, part, names[part.unknown])
    part.unknown.names = names[part.unknown]
  end
  return names
end

return coordinates
