-- Arrays and tables as text for people: the first and last few rows and columns.
local native = require "data.native"

local show = {}

local MOST_ROWS, MOST_COLUMNS, MOST_NAMES = 12, 8, 40

---The positions to show out of 1..n; false marks the gap.
---@param n integer
---@param most integer
---@return (integer|false)[]
local function positions(n, most)
  local shown = {}
  for i = 1, n <= most and n or most // 2 do
    shown[i] = i
  end
  if n > most then
    shown[#shown + 1] = false
    for i = n - most // 2 + 1, n do
      shown[#shown + 1] = i
    end
  end
  return shown
end

---@param x number
---@return string
function show.number(x)
  if x ~= x then return "NaN" end
  return (x % 1 == 0 and math.abs(x) < 1e12 and "%.0f" or "%.6g"):format(x)
end

---@param v Array
---@param i integer
---@return string
function show.element(v, i) return native.is_dates(v) and native.format_date(v[i]) or show.number(v[i]) end

---The start of a text, on one line.
---@param text string
---@param most integer characters
---@return string
function show.excerpt(text, most)
  local cut = #text > most and utf8.len(text, 1, most) and utf8.offset(text, most + 1)
  if cut and cut <= #text then text = text:sub(1, cut - 1) .. "..." end
  return (text:gsub("[\0-\31]+", " "))
end

---@param text string
---@return integer
local function width(text) return utf8.len(text) or #text end

---A title over right-aligned columns.
---@param title string
---@param rows integer
---@param cols integer
---@param cell fun(i: integer, j: integer): string
---@param names? string[]
---@return string
function show.grid(title, rows, cols, cell, names)
  if cols == 0 then return title end
  local shown, lines = positions(rows, MOST_ROWS), { title }
  if names then table.insert(shown, 1, 0) end
  for _, j in ipairs(positions(cols, MOST_COLUMNS)) do
    local texts, widest = {}, 0
    for k, i in ipairs(shown) do
      texts[k] = "..."
      if i and j then texts[k] = names and i == 0 and show.excerpt(names[j], 24) or cell(i, j) end
      widest = math.max(widest, width(texts[k]))
    end
    for k, text in ipairs(texts) do
      lines[k + 1] = (lines[k + 1] or "") .. (" "):rep(2 + widest - width(text)) .. text
    end
  end
  return table.concat(lines, "\n")
end

---@param a Array
---@return string
function show.array(a)
  if native.is_matrix(a) then
    local title = ("%d by %d matrix"):format(a.rows, a.cols)
    return show.grid(title, a.rows, a.cols, function(i, j) return show.number(a:get(i, j)) end)
  end
  local texts = {}
  for k, i in ipairs(positions(#a, MOST_ROWS)) do
    texts[k] = i and show.element(a, i) or "..."
  end
  return ("[%s]%s"):format(table.concat(texts, ", "), #a > MOST_ROWS and (" (%d values)"):format(#a) or "")
end

---@param count integer
---@param noun string
---@return string
function show.counted(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---The columns that do not fit are named underneath.
---@param t TableContents
---@return string
function show.table(t)
  local title, hidden = ("table of %s and %s"):format(show.counted(t.rows, "row"), show.counted(#t.names, "column")), {}
  local text = show.grid(title, t.rows, #t.names, function(i, j)
    local column = t.columns[j]
    return native.is_array(column) and show.element(column --[[@as Array]], i) or show.excerpt(tostring(column[i]), 24)
  end, t.names)
  for k, j in ipairs(positions(math.max(#t.names - MOST_COLUMNS, 0), MOST_NAMES)) do
    hidden[k] = j and show.excerpt(t.names[j + MOST_COLUMNS // 2], 24) or "..."
  end
  return hidden[1] and ("%s\nnot shown: %s"):format(text, table.concat(hidden, ", ")) or text
end

return show
