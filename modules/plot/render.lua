-- Lays out a figure and has gnuplot draw it.
local Axis = require "plot.axis"
local Legend = require "plot.legend"
local Page = require "plot.page"
local arrays = require "linalg.arrays"
local marks = require "plot.marks"

---@class Panel
---@field marks Mark[]
---@field x AxisWish
---@field y AxisWish
---@field title? string
---@field equal? boolean whether a unit is as long on both axes

---@class Figure
---@field panels Panel[]
---@field columns integer
---@field title? string
---@field width? number
---@field height? number

---@alias Rectangle { left: number, right: number, bottom: number, top: number }

local GREYS = "0 'black', 1 'white'"
local COLORS = "0 '#2c4b8c', 1 '#2f86a6', 2 '#56b89c', 3 '#b5dc8a', 4 '#fbf3b0'"

---@param page Page
---@param list Tick[]
---@return number width, number height of the largest text
local function measure_ticks(page, list)
  local width, height = 0, page.line
  for _, tick in ipairs(list) do
    local w, h = page:measure(tick.text)
    width, height = math.max(width, w), math.max(height, h)
  end
  return width, height
end

---@param page Page
---@param name "x"|"y"|"cb"
---@param list Tick[]
---@param write fun(text: string, at: number) for the texts, which gnuplot would read as formats and cut at 50 bytes
local function set_ticks(page, name, list, write)
  local entries = {}
  for i, tick in ipairs(list) do
    local at = math.min(math.max(tick.at, 0), 1)
    entries[i] = ("'' %f %d"):format(at, tick.text and 0 or 1)
    if tick.text then write(tick.text, at) end
  end
  local command = #list > 0 and "set %stics out nomirror scale %s (%s)" or "unset %stics"
  page.script:add(command, name, page.text and "0" or "0.6,0.3", table.concat(entries, ","))
end

---The rows of a mark that can be seen, if its kind has rows: those that are whole, and within a given range of x.
---@param mark Mark
---@param range? number[]
---@return Array?
local function rows_seen(mark, range)
  local is_upright = mark.kind == "spans" and not mark.x2
  if mark.kind ~= "points" and mark.kind ~= "line" and mark.kind ~= "band" and not is_upright then return nil end
  local low = range and range[1] - 1e-12 * math.abs(range[1]) - 1e-300 or -math.huge
  return arrays.where(arrays.flat(mark.x) + 0 * arrays.flat(mark.y), low, range and range[2] or math.huge)
end

---@param panel Panel
---@return Axis x, Axis y, Axis? z, Mark? scaled the first mark that uses the color scale
local function axes_of(panel)
  local xs, ys, zs, scaled = {}, {}, {}, nil
  for _, mark in ipairs(panel.marks) do
    local within = rows_seen(mark, panel.x.range)
    for field, list in pairs { x = xs, x2 = xs, y = ys, y2 = ys } do
      list[#list + 1] = within and mark[field] and mark[field]:take(within) or mark[field]
    end
    zs[#zs + 1] = mark.levels or mark.z or mark.shade
    scaled = scaled or (mark.z or mark.shade) and mark
  end
  local z = scaled and Axis.new({ tight = true, dates = scaled.dates }, zs)
  return Axis.new(panel.x, xs), Axis.new(panel.y, ys), z, scaled
end

---Shrinks a box until a unit is as long on both axes.
---@param page Page
---@param box Rectangle
---@param x Axis
---@param y Axis
local function equalize(page, box, x, y)
  local width, height = box.right - box.left, box.top - box.bottom
  local ratio = (y.high - y.low) / (x.high - x.low) * (page.text and 0.5 or 1)
  if x.log or y.log or not (ratio > 0.2 and ratio < 5) then return end
  local spare_x, spare_y = math.max(width - height / ratio, 0), math.max(height - width * ratio, 0)
  box.left, box.right, box.bottom, box.top =
    box.left + spare_x / 2, box.right - spare_x / 2, box.bottom + spare_y / 2, box.top - spare_y / 2
end

---@param page Page
---@param box Rectangle
---@param canvas Canvas
---@param scaled Mark
local function scale_bar(page, box, canvas, scaled)
  if page.text then
    local text = ("%s %.4g %s %.4g"):format(scaled.name or "", canvas.z.low, marks.SHADES, canvas.z.high)
    return page:write(text, box.right, box.top + 1, "right")
  end
  local left, width = box.right + 1.5 * page.letter, 1.6 * page.letter
  page.script:add("set palette defined (%s)", scaled.grey and GREYS or COLORS)
  page.script:add(
    "set colorbox vertical user noborder origin %s size %s",
    page:at(left, box.bottom),
    page:at(width, canvas.height)
  )
  set_ticks(
    page,
    "cb",
    canvas.z_ticks,
    function(text, at) page:write(text, left + width + page.letter, box.bottom + at * canvas.height, "left") end
  )
  local beyond = left + width + measure_ticks(page, canvas.z_ticks) + 1.3 * page.line
  page:write(scaled.name, beyond, (box.bottom + box.top) / 2, "center rotate by 90")
end

---@param canvas Canvas
---@param panel Panel
local function plot_marks(canvas, panel)
  local clauses = {}
  for _, mark in ipairs(panel.marks) do
    for _, clause in ipairs(marks.clauses(canvas, mark)) do
      clauses[#clauses + 1] = ("%s with %s"):format(clause.source, clause.style)
    end
  end
  clauses[#clauses + 1] = "NaN" -- a panel may have nothing else
  canvas.script:add("plot %s", table.concat(clauses, ", "))
end

---Gives the panel's frame to gnuplot, with its ticks.
---@param page Page
---@param box Rectangle
---@param across Tick[]
---@param up Tick[]
---@param image? Mark
---@param turned? boolean whether the texts across stand upright
local function frame(page, box, across, up, image, turned)
  local script, text = page.script, page.text
  local left, bottom = page:fractions(box.left, box.bottom)
  local right, top = page:fractions(box.right, box.top)
  script:add("set margins at screen %f, at screen %f, at screen %f, at screen %f", left, right, bottom, top)
  script:add("set border %d front lw 0.8 lc rgb '#333333'", image and 15 or 3)
  script:add((text or image) and "unset grid" or "set grid back lt 1 lw 0.6 lc rgb '#e8e8e8'")
  if image and not text then -- a missing pixel must not pass for a white one
    script:add "set object rectangle from 0,0 to 1,1 behind fs solid noborder fc rgb '#f4d7e3'"
  end
  local half = text and 0.5 or 0
  set_ticks(page, "x", across, function(label, at)
    local below, how = turned and page.line / 2 or page.line, turned and "right rotate by 90" or "center"
    page:write(label, box.left + at * (box.right - box.left) + half, box.bottom - below, how)
  end)
  set_ticks(
    page,
    "y",
    up,
    function(label, at)
      page:write(label, box.left - 1.2 * page.letter + half, box.bottom + at * (box.top - box.bottom) + half, "right")
    end
  )
end

---A panel with its axes, and the room that they need in its cell.
---@class Placed
---@field panel Panel
---@field cell Rectangle
---@field box Rectangle the frame
---@field x Axis
---@field y Axis
---@field z? Axis
---@field scaled? Mark
---@field legend Legend
---@field heading number the room above the frame for the y axis's name, on a terminal
---@field raised number the room between the frame and the title
---@field y_ticks Tick[]
---@field z_ticks? Tick[]
---@field y_room number
---@field z_room number

---@param page Page
---@param label? string
---@return number
local function height_of(page, label) return (select(2, page:measure(label))) end

---@param page Page
---@param x Axis
---@param box Rectangle
---@return Tick[]
---@return number room that their texts need
---@return boolean? turned whether they stand upright
local function ticks_across(page, x, box)
  local function wide(label) return page:measure(label) + 1.5 * page.letter end
  local list = x:ticks(box.right - box.left, 7 * page.letter, wide, not page.text)
  if x.categories and #list < #x.categories and not page.text then -- no one can guess a category that is left out
    list = x:ticks(box.right - box.left, page.line, function() return 0.8 * page.line end, false)
    for _, tick in ipairs(list) do
      tick.text = require("data.show").excerpt(tick.text, 13)
    end
    return list, measure_ticks(page, list) + 0.6 * page.line, true
  end
  return list, select(2, measure_ticks(page, list)) + (page.text and 0 or 0.6 * page.line)
end

---@param page Page
---@param panel Panel
---@param cell Rectangle
---@return Placed
local function placed(page, panel, cell)
  local letter, line, text = page.letter, page.line, page.text
  local x, y, z, scaled = axes_of(panel)
  local function tall(label) return height_of(page, label) end
  local legend = Legend.new(page, panel.marks, cell.right - cell.left - 10 * letter)
  local heading = text and (y.name or scaled) and math.max(tall(y.name), 1) or 0
  local box = { top = cell.top - 0.8 * line - 1.3 * tall(panel.title) - legend.above - heading }
  local rough = math.max(box.top - cell.bottom - 3 * line, line)
  local y_ticks = y:ticks(rough, 2.3 * line, tall, not text)
  local z_ticks = z and z:ticks(rough, 2.4 * line, tall, not text)
  local y_room = math.max(measure_ticks(page, y_ticks), 3 * letter) + (text and 2 or 2 * letter + tall(y.name))
  local z_room = z_ticks and not text and measure_ticks(page, z_ticks) + 4 * letter + tall(scaled and scaled.name) or 0
  box.left = cell.left + math.min(y_room + letter, (cell.right - cell.left) / 2)
  box.right = math.max(cell.right - 3 * letter - legend.beside - z_room, box.left + 4 * letter)
  local _, x_room = ticks_across(page, x, box)
  box.bottom = cell.bottom + math.min(x_room + tall(x.name) + 0.6 * line, (cell.top - cell.bottom) / 2)
  local self = { panel = panel, cell = cell, box = box, x = x, y = y, z = z, scaled = scaled, legend = legend }
  self.heading, self.raised = heading, heading + legend.above
  self.y_ticks, self.z_ticks, self.y_room, self.z_room = y_ticks, z_ticks, y_room, z_room
  return self
end

---Gives the frames of a row one top and bottom, and those of a column one left and right.
---@param list Placed[]
local function align(list)
  for _, a in ipairs(list) do
    for _, b in ipairs(list) do
      if a.cell.top == b.cell.top then
        a.box.top, a.box.bottom = math.min(a.box.top, b.box.top), math.max(a.box.bottom, b.box.bottom)
        if b.panel.title then a.raised = math.max(a.raised, b.raised) end
      end
      if a.cell.left == b.cell.left and not (a.panel.equal or b.panel.equal) then
        a.box.left, a.box.right = math.max(a.box.left, b.box.left), math.min(a.box.right, b.box.right)
      end
    end
  end
end

---@param page Page
---@param self Placed
local function draw_panel(page, self)
  local panel, box, x, y, scaled, line, text = self.panel, self.box, self.x, self.y, self.scaled, page.line, page.text
  box.top, box.right = math.max(box.top, box.bottom + 2 * line), math.max(box.right, box.left + 4 * page.letter)
  if panel.equal then equalize(page, box, x, y) end
  local x_ticks, x_room, turned = ticks_across(page, x, box)
  for side, place in pairs(box) do
    box[side] = place // 1
  end
  local canvas = { script = page.script, text = text, dot = page.dot, x = x, y = y, z = self.z, z_ticks = self.z_ticks }
  canvas.width, canvas.height = box.right - box.left, box.top - box.bottom
  frame(page, box, x_ticks, self.y_ticks, scaled and scaled.z and scaled, turned)
  local middle = (box.left + box.right) / 2
  page:write(
    panel.title,
    middle,
    box.top + self.raised + height_of(page, panel.title) + (text and 0 or -0.1 * line),
    "center"
  )
  page:write(x.name, middle, box.bottom - x_room - (text and 1 or 0.6 * line), "center")
  if text then
    page:write(y.name, self.cell.left + 1, box.top + self.heading, "left")
  else
    page:write(y.name, box.left - self.y_room + line / 2, (box.bottom + box.top) / 2, "center rotate by 90")
  end
  if scaled then scale_bar(page, box, canvas, scaled) end
  self.legend:draw(box, self.heading, self.z_room)
  plot_marks(canvas, panel)
end

---@param figure Figure
---@param columns integer
---@param rows integer
---@param text boolean
---@return number width, number height without a title
local function default_size(figure, columns, rows, text)
  if text then
    local characters = math.tointeger(tonumber(os.getenv "COLUMNS" or "")) or 80
    return math.min(math.max(characters, 40), 200) - 1, rows == 1 and 24 or 20 * rows
  end
  return columns == 1 and 640 or columns * (columns == 2 and 440 or 340),
    #figure.panels == 1 and 420 or rows * (columns == 2 and 330 or 270)
end

---@param figure Figure
---@param format Format
---@return string
return function(figure, format)
  local page = Page.new(format)
  local script, heading = page.script, math.ceil(1.6 * select(2, page:measure(figure.title)))
  local columns = page.text and 1 or math.min(figure.columns, #figure.panels)
  local rows = math.ceil(#figure.panels / columns)
  local across, down = default_size(figure, columns, rows, page.text)
  page:open(format, not page.text and figure.width or across, not page.text and figure.height or down + heading)
  script:add "set xrange [0:1]; set yrange [0:1]; set cbrange [0:1]; set clip two"
  script:add "unset key; unset colorbox; set multiplot"
  local width, height, list = page.width / columns, (page.height - heading) / rows, {}
  for k, panel in ipairs(figure.panels) do
    local left, top = (k - 1) % columns * width, page.height - heading - (k - 1) // columns * height
    list[k] = placed(page, panel, { left = left, right = left + width, bottom = top - height, top = top })
  end
  align(list)
  page:write(figure.title, page.width / 2, page.height - page.line, "center")
  for _, each in ipairs(list) do
    draw_panel(page, each)
    script:add "unset label; unset arrow; unset object; unset colorbox"
  end
  script:add "unset multiplot; unset output"
  local drawn = script:run()
  -- These would show as tooltips, with gnuplot's own names for things.
  if format == "svg" then drawn = drawn:gsub("<title>[^<]*</title>", "") end
  return page.text and (drawn .. "\n"):gsub(" +\n", "\n"):gsub("^\n+", ""):gsub("\n+$", "\n") or drawn
end
