-- A panel's legend: a row or two above it where that fits, and else a column beside it, so that it never hides data.
-- gnuplot's own drops the entries that it finds no room for.
local marks = require "plot.marks"

---@class Legend
---@field page Page
---@field rows { width: number, [integer]: Mark }[]
---@field above number the room that it needs
---@field beside number
local Legend = require "base.class"()

---@param page Page
---@param mark Mark
---@return number
local function width_of(page, mark) return page:measure(mark.label) + (page.text and 5 or 5.5 * page.letter) end

---@param page Page
---@param list Mark[]
---@param room number
---@return table[] rows, number widest
local function flowed(page, list, room)
  local rows, widest = {}, 0
  for _, mark in ipairs(list) do
    if mark.label then
      local width = width_of(page, mark)
      if #rows == 0 or rows[#rows].width + width > room then rows[#rows + 1] = { width = 0 } end
      table.insert(rows[#rows], mark)
      rows[#rows].width, widest = rows[#rows].width + width, math.max(widest, width)
    end
  end
  return rows, widest
end

---@param page Page
---@param list Mark[]
---@param room number the panel's width
---@return Legend
function Legend.new(page, list, room)
  local rows, widest = flowed(page, list, room)
  local self = { page = page, rows = rows, above = #rows * page.line, beside = 0 }
  if #rows > 2 and widest < room / 2 then
    self.rows, self.above, self.beside = flowed(page, list, 0), 0, widest
  end
  return setmetatable(self, Legend)
end

---@param page Page
---@param mark Mark
---@param x number
---@param y number
local function draw_entry(page, mark, x, y)
  if page.text then return page:write(marks.symbol(mark) .. " " .. mark.label, x + 3, y, "left") end
  local left, right, color = x + 2 * page.letter, x + 4.6 * page.letter, ("rgb '#%06x'"):format(mark.color)
  if mark.kind == "points" then
    local style = ("pt 7 ps %g lw 0.01 lc %s"):format(0.65 * page.dot, color)
    page.script:add("set label '' at %s point %s", page:at(right - page.letter, y), style)
  elseif marks.OPACITY[mark.kind] then
    local style = ("noclip fs transparent solid %g noborder fc %s"):format(marks.OPACITY[mark.kind], color)
    page.script:add("set object rectangle from %s to %s %s", page:at(left, y - 4), page:at(right, y + 4), style)
  else
    local style = mark.kind == "rule" and "lw 1 dt 2" or "lw 2"
    page.script:add("set arrow from %s to %s nohead %s lc %s", page:at(left, y), page:at(right, y), style, color)
  end
  page:write(mark.label, x + 5.5 * page.letter, y, "left")
end

---@param box Rectangle
---@param raised number how far above the box its room begins
---@param aside number and how far to the right
function Legend:draw(box, raised, aside)
  local page = self.page
  for i, row in ipairs(self.rows) do
    local x = self.beside > 0 and box.right + aside or math.max(box.right - row.width, 0)
    local y = box.top + (self.beside > 0 and 0 or raised + self.above) - (i - (page.text and 1 or 0.7)) * page.line
    for _, mark in ipairs(row) do
      draw_entry(page, mark, x, y)
      x = x + width_of(page, mark)
    end
  end
end

return Legend
