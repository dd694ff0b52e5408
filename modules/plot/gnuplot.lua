-- A script for gnuplot, and running it. Text reaches gnuplot only through `quote`, numbers only as a binary file, and
-- no file name reaches it at all.
local arrays = require "linalg.arrays"
local check = require "base.check"
local native = require "plot.native"

---@class Script
---@field lines string[]
---@field blocks Array[]
---@field bytes integer
local Script = require "base.class"()

local LONGEST = 300

-- gnuplot starts on the terminal that GNUTERM names, and stops if it lacks that one.
local ENVIRONMENT = { "GNUTERM=dumb" }

-- Printed after the figure, to show that it is whole even where the exit status is lost.
local LAST_WORDS = "end of the figure\n"

---Text that any format can hold: UTF-8 with no control character but the line break, and of a bounded length.
---@param text string
---@return string
function Script.clean(text)
  text = text:sub(1, 8 * LONGEST):gsub("\r\n?", "\n"):gsub("[\0-\9\11-\31\127]", " ")
  local _, bad = utf8.len(text)
  while bad do
    text = text:sub(1, bad - 1) .. "\u{FFFD}" .. text:sub(bad + 1)
    _, bad = utf8.len(text)
  end
  text = text:gsub("\xC2[\x80-\x9F]", " "):gsub("\xEF\xBF[\xBE\xBF]", "\u{FFFD}")
  return utf8.len(text) > LONGEST and text:sub(1, utf8.offset(text, LONGEST) - 1) .. "…" or text
end

---A string of gnuplot's. It expands backquotes and macros before it reads escapes, so all punctuation is written as
---octal, where a leading 0 takes four digits. Its drivers give "&#" and "\U+" a meaning, and XML "]]>", which an
---invisible joiner undoes.
---@param text string
---@return string
function Script.quote(text)
  text = Script.clean(text):gsub("&#", "&\u{2060}#"):gsub("]>", "]\u{2060}>"):gsub("\\U%+", "\\\u{2060}U+")
  return '"'
    .. text:gsub("[\n!-/:-@[-`{-~]", function(c) return (c < "@" and "\\%04o" or "\\%03o"):format(c:byte()) end)
    .. '"'
end

---@return Script
function Script.new() return setmetatable({ lines = {}, blocks = {}, bytes = 0 }, Script) end

---@param format string
---@param ... any
function Script:add(format, ...) self.lines[#self.lines + 1] = format:format(...) end

---@param block Array
---@param shape string
---@param width integer
---@return string
function Script:source(block, shape, width)
  local source = ("'/dev/fd/3' binary skip=%d %s format='%s'"):format(self.bytes, shape, ("%double"):rep(width))
  self.blocks[#self.blocks + 1], self.bytes = block, self.bytes + 8 * block.rows * block.cols
  return source
end

---How a plot command names these columns.
---@param columns Array[]
---@return string
function Script:columns(columns)
  local source = self:source(arrays.beside(columns):t(), ("record=%d"):format(#columns[1]), #columns)
  return source .. " using " .. ("1:2:3:4"):sub(1, 2 * #columns - 1)
end

---How it names a matrix whose rows run across the panel, given the centres of the first and last cells.
---@param Z Array
---@param x number[]
---@param y number[]
---@param solid? boolean for a command in three dimensions
---@return string
function Script:grid(Z, x, y, solid)
  local shape = ("array=(%d,%d) dx=%.9g dy=%.9g origin=(%.9g,%.9g%s)"):format(
    Z.rows,
    Z.cols,
    (x[2] - x[1]) / (Z.rows - 1),
    (y[2] - y[1]) / (Z.cols - 1),
    x[1],
    y[1],
    solid and ",0" or ""
  )
  return self:source(Z, shape, 1)
end

---@generic T
---@param done? T
---@param why? string
---@return T
local function confirm(done, why) return done or check.fail("plot: cannot use a temporary file: %s", why) end

---@param file file*
---@return string
local function contents(file) return confirm(file:seek "set") and confirm(file:read "a") end

---@return string what gnuplot drew
function Script:run()
  local input <close> = confirm(io.tmpfile())
  local errors <close> = confirm(io.tmpfile())
  local numbers <close> = confirm(io.tmpfile())
  for _, block in ipairs(self.blocks) do
    confirm(arrays.write_binary(numbers, block))
  end
  confirm(input:write(table.concat(self.lines, "\n"), "\nset print '-'; print '", LAST_WORDS:sub(1, -2), "'\n"))
  for _, file in ipairs { input, numbers } do
    confirm(file:flush())
    confirm(file:seek "set")
  end
  local drawn, status, missing = native.run("gnuplot", "--default-settings", ENVIRONMENT, input, errors, numbers)
  if missing then
    check.fail "plot: gnuplot, which draws plots, is not installed. On Debian: sudo apt-get install gnuplot-nox"
  end
  if not drawn then check.fail("plot: cannot run gnuplot: %s", status) end
  if (status or 0) ~= 0 or #drawn <= #LAST_WORDS or drawn:sub(-#LAST_WORDS) ~= LAST_WORDS then
    check.fail("plot: gnuplot failed with status %s: %s", status or "unknown", contents(errors):match "([^\n]*)%s*$")
  end
  return drawn:sub(1, -#LAST_WORDS - 1)
end

return Script
