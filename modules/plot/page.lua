-- The sheet that a figure is drawn on, and text upon it. Lengths are pixels of the SVG, or characters on a terminal.
local Script = require "plot.gnuplot"

---@alias Format "svg"|"png"|"pdf"|"text"

---@class Page
---@field script Script
---@field width number
---@field height number
---@field text boolean whether it is made of characters
---@field letter number the width of one
---@field line number the height of one
---@field dot number what makes points of one size in every format
local Page = require "base.class"()

-- Each with its size, in so many units to the pixel.
local TERMINALS = {
  svg = { "svg size %g,%g dynamic font 'sans-serif,12' background 'white' round", units = 1, dot = 0.8 },
  png = { "pngcairo size %g,%g font 'sans,9' fontscale 2 lw 2 round", units = 2, dot = 2.3 },
  pdf = { "pdfcairo size %gin,%gin font 'sans,9' fontscale 0.75 lw 1.4 round", units = 1 / 96, dot = 0.85 },
  text = { "dumb nofeed mono size %g,%g", units = 1, dot = 1 },
}

---@param format Format
---@return Page
function Page.new(format)
  local text = format == "text"
  local self = { script = Script.new(), text = text, dot = TERMINALS[format].dot }
  self.letter, self.line = text and 1 or 7.4, text and 1 or 16
  return setmetatable(self, Page)
end

---@param format Format
---@param width number
---@param height number
function Page:open(format, width, height)
  local terminal = TERMINALS[format]
  self.width, self.height = width, height
  self.script:add(
    "set encoding utf8; set terminal %s noenhanced",
    terminal[1]:format(width * terminal.units, height * terminal.units)
  )
end

---@param text? string
---@return number width, number height
function Page:measure(text)
  local widest, lines = 0, 0
  for line in (text and text ~= "" and Script.clean(text) .. "\n" or ""):gmatch "(.-)\n" do
    widest, lines = math.max(widest, utf8.len(line) or 0), lines + 1
  end
  return widest * self.letter, lines * self.line
end

---A place as fractions of the page. On a terminal it is well inside a character.
---@param x number
---@param y number
---@return number, number
function Page:fractions(x, y)
  if not self.text then return x / self.width, y / self.height end
  return (x // 1 + 0.3) / (self.width - 1), (y // 1 + 0.3) / (self.height - 1)
end

---A place as gnuplot names it.
---@param x number
---@param y number
---@return string
function Page:at(x, y) return ("screen %f,%f"):format(self:fractions(x, y)) end

---A text whose first line is centred on that height, or on that abscissa if it is turned.
---@param text? string
---@param x number
---@param y number
---@param how string
function Page:write(text, x, y, how)
  if text and text ~= "" then self.script:add("set label %s at %s %s front", Script.quote(text), self:at(x, y), how) end
end

return Page
