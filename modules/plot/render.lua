-- Lays out a figure and has gnuplot draw it. Lengths are pixels of the SVG, or characters on a terminal.
local Axis = require "plot.axis"
local Script = require "plot.gnuplot"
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

---@alias Box { left: number, right: number, bottom: number, top: number }

---@class Page
---@field script Script
---@field width number
---@field height number
---@field text boolean
---@field letter number the width of one
---@field line number the height of one

local quote = Script.quote

---@type table<string, fun(width: number, height: number): string>
local TERMINALS = {
  svg = function(w, h) return ("svg size %d,%d dynamic font 'sans-serif,13' background 'white' round"):format(w, h) end,
  png = function(w, h)
    return ("pngcairo size %d,%d font 'sans,9' fontscale 2 lw 2 pointscale 2 round"):format(2 * w, 2 * h)
  end,
  pdf = function(w, h)
    return ("pdfcairo size %fin,%fin font 'sans,9' fontscale 0.75 lw 0.75 pointscale 0.9 round"):format(w / 96, h / 96)
  end,
  text = function(w, h) return ("dumb nofeed mono size %d,%d"):format(w, h) end,
}

local GREYS = "0 'black', 1 'white'"
local COLORS = "0 '#2c4b8c', 1 '#2f86a6', 2 '#56b89c', 3 '#b5dc8a', 4 '#fbf3b0'"

---@param page Page
---@param text? string
---@return number width, number height
local function measure(page, text)
  local widest, lines = 0, 0
  for line in (text and text ~= "" and Script.clean(text) .. "\n" or ""):gmatch "(.-)\n" do
    widest, lines = math.max(widest, utf8.len(line) or 0), lines + 1
  end
  return widest * page.letter, lines * page.line
end

---@param page Page
---@param list Tick[]
---@return number width, number height of the largest text
local function measure_ticks(page, list)
  local width, height = 0, page.line
  for _, tick in ipairs(list) do
    local w, h = measure(page, tick.text)
    width, height = math.max(width, w), math.max(height, h)
  end
  return width, height
end

---A place as a fraction of the page. A terminal's coordinates are the middles of its characters.
---@param page Page
---@param at number
---@param length number the page's width or height
---@return number
local function fraction(page, at, length) return page.text and (at // 1 + 0.3) / (length - 1) or at / length end

---A text whose first line is centred on that height, or on that abscissa if it is turned.
---@param page Page
---@param text? string
---@param x number
---@param y number
---@param how string
local function write(page, text, x, y, how)
  if not text or text == "" then return end
  x, y = fraction(page, x, page.width), fraction(page, y, page.height)
  page.script:add("set label %s at screen %f,%f %s front", quote(text), x, y, how)
end

local BESIDE = { x = "%f,0 center offset 0,-%f", y = "0,%f right offset -%f,0" }

---gnuplot would read a tick's text as a format, and cut it at 50 bytes, so those of x and y are labels.
---@param page Page
---@param name "x"|"y"|"cb"
---@param list Tick[]
local function set_ticks(page, name, list)
  local entries = {}
  for i, tick in ipairs(list) do
    local at = math.min(math.max(tick.at, 0), 1)
    entries[i] = ("%s %f %d"):format(quote(name == "cb" and tick.text or ""), at, tick.text and 0 or 1)
    if tick.text and name ~= "cb" then
      page.script:add(
        "set label %s at graph %s front",
        quote(tick.text),
        BESIDE[name]:format(at, page.text and 1 or 1.25)
      )
    end
  end
  local scale = page.text and "0" or "0.6,0.3"
  page.script:add(
    #list > 0 and "set %stics out nomirror scale %s (%s)" or "unset %stics",
    name,
    scale,
    table.concat(entries, ",")
  )
end

---Under a given range of x, the other axis fits what can be seen.
---@param panel Panel
---@return Axis x, Axis y, Axis? z, Mark? image
local function axes_of(panel)
  local xs, ys, zs, image = {}, {}, {}, nil
  for _, mark in ipairs(panel.marks) do
    local range = (mark.kind == "points" or mark.kind == "line" or mark.kind == "band") and panel.x.range
    local within = range and arrays.where(mark.x, range[1] - 1e-12 * math.abs(range[1]) - 1e-300, range[2])
    for field, list in pairs { x = xs, x2 = xs, y = ys, y2 = ys } do
      list[#list + 1] = within and mark[field] and mark[field]:take(within) or mark[field]
    end
    zs[#zs + 1] = mark.levels or mark.z
    image = image or mark.z and mark
  end
  return Axis.new(panel.x, xs), Axis.new(panel.y, ys), image and Axis.new({ tight = true }, zs), image
end

---The legend is a row or two above the panel where that fits, and else a column beside it, so it never hides data.
---@param page Page
---@param panel Panel
---@param room number
---@return integer rows above, number width beside
local function legend_room(page, panel, room)
  local count, widest = 0, 0
  for _, mark in ipairs(panel.marks) do
    count, widest = count + (mark.label and 1 or 0), math.max(widest, (measure(page, mark.label)))
  end
  if count == 0 then return 0, 0 end
  local entry = widest + 7 * page.letter
  local rows = math.ceil(count / math.max(room // entry, 1))
  if count <= 4 and rows <= 2 or rows == 1 or entry > room / 2 then return rows, 0 end
  return 0, entry
end

---Shrinks a box until a unit is as long on both axes.
---@param page Page
---@param box Box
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
---@param box Box
---@param canvas Canvas
---@param image Mark
local function scale_bar(page, box, canvas, image)
  if page.text then
    local text = ("%s %.4g %s %.4g"):format(image.name or "", canvas.z.low, marks.SHADES, canvas.z.high)
    return write(page, text, box.right, box.top + 1, "right")
  end
  local left, width = box.right + 1.5 * page.letter, 1.6 * page.letter
  page.script:add("set palette defined (%s)", image.grey and GREYS or COLORS)
  page.script:add(
    "set colorbox vertical user noborder origin screen %f,%f size screen %f,%f",
    left / page.width,
    box.bottom / page.height,
    width / page.width,
    canvas.height / page.height
  )
  set_ticks(page, "cb", canvas.z_ticks)
  local beyond = left + width + measure_ticks(page, canvas.z_ticks) + 1.3 * page.line
  write(page, image.name, beyond, (box.bottom + box.top) / 2, "center rotate by 90")
end

---@param canvas Canvas
---@param panel Panel
local function plot_marks(canvas, panel)
  local clauses, keys, turns = {}, {}, {}
  for _, mark in ipairs(panel.marks) do
    turns[mark.kind] = (turns[mark.kind] or 0) + 1
    local own = marks.clauses(canvas, mark, turns[mark.kind])
    for _, clause in ipairs(own) do
      clauses[#clauses + 1] = ("%s with %s notitle"):format(clause.source, clause.style)
    end
    if mark.label and own[1] then
      keys[#keys + 1] = ("keyentry with %s title %s"):format(own[1].key or own[1].style, quote(mark.label))
    end
  end
  clauses[#clauses + 1] = "NaN notitle" -- a panel may have nothing else
  canvas.script:add("plot %s", table.concat(table.move(keys, 1, #keys, #clauses + 1, clauses), ", "))
end

---@param page Page
---@param panel Panel
---@param cell Box
local function draw_panel(page, panel, cell)
  local script, letter, line, text = page.script, page.letter, page.line, page.text
  local x, y, z, image = axes_of(panel)
  local function wide(label) return measure(page, label) + 1.5 * letter end
  local function tall(label) return select(2, measure(page, label)) end
  local key_rows, beside = legend_room(page, panel, cell.right - cell.left - 10 * letter)
  local above = key_rows * line * (text and 1 or 1.15)
  local heading = text and (y.name or image) and math.max(tall(y.name), 1) or 0
  local box = { top = cell.top - 0.8 * line - 1.3 * tall(panel.title) - above - heading }
  local rough = math.max(box.top - cell.bottom - 3 * line, line)
  local y_ticks = y:ticks(rough, 2.3 * line, tall, not text)
  local z_ticks = z and z:ticks(rough, 2.4 * line, tall, not text)
  local y_room = math.max(measure_ticks(page, y_ticks), 3 * letter) + (text and 2 or 2 * letter + tall(y.name))
  local z_room = z_ticks and not text and measure_ticks(page, z_ticks) + 4 * letter + tall(image and image.name) or 0
  box.left = cell.left + math.min(y_room + letter, (cell.right - cell.left) / 2)
  box.right = math.max(cell.right - 3 * letter - beside - z_room, box.left + 4 * letter)
  local x_ticks = x:ticks(box.right - box.left, 7 * letter, wide, not text)
  local x_room = select(2, measure_ticks(page, x_ticks)) + (text and 0 or 0.6 * line)
  box.bottom = cell.bottom + math.min(x_room + tall(x.name) + 0.6 * line, (cell.top - cell.bottom) / 2)
  box.top = math.max(box.top, box.bottom + 2 * line)
  if panel.equal then
    equalize(page, box, x, y)
    x_ticks = x:ticks(box.right - box.left, 7 * letter, wide, not text)
  end
  local canvas = { script = script, text = text, x = x, y = y, z = z, z_ticks = z_ticks }
  canvas.width, canvas.height = box.right - box.left, box.top - box.bottom

  script:add "unset colorbox; unset key; unset object"
  if image and not text then -- a missing pixel must not pass for a white one
    script:add "set object rectangle from 0,0 to 1,1 behind fs solid noborder fc rgb '#f4d7e3'"
  end
  for side, length in pairs { left = page.width, right = page.width, bottom = page.height, top = page.height } do
    script:add("set %smargin at screen %f", side:sub(1, 1), fraction(page, box[side], length))
  end
  script:add("set border %d front lw 0.8 lc rgb '#333333'", image and 15 or 3)
  script:add((text or image) and "unset grid" or "set grid back lt 1 lw 0.6 lc rgb '#e8e8e8'")
  set_ticks(page, "x", x_ticks)
  set_ticks(page, "y", y_ticks)
  local middle = (box.left + box.right) / 2
  write(
    page,
    panel.title,
    middle,
    box.top + heading + above + tall(panel.title) + (text and 0 or -0.1 * line),
    "center"
  )
  write(page, x.name, middle, box.bottom - x_room - (text and 1 or 0.6 * line), "center")
  if text then
    write(page, y.name, cell.left + 1, box.top + heading, "left")
  else
    write(page, y.name, box.left - y_room + line / 2, (box.bottom + box.top) / 2, "center rotate by 90")
  end
  if image then scale_bar(page, box, canvas, image) end
  if above + beside > 0 then
    script:add(
      "set key at screen %f,%f %s top Left reverse samplen 1.5 noautotitle",
      (above > 0 and box.right or box.right + z_room + letter) / page.width,
      fraction(page, box.top + (above > 0 and above + heading or 0), page.height),
      above > 0 and "right vertical width 2 maxrows " .. key_rows or "left vertical maxrows auto"
    )
  end
  plot_marks(canvas, panel)
end

---@param figure Figure
---@param format string
---@return Page, integer columns, integer rows
local function page_of(figure, format)
  local count, text = #figure.panels, format == "text"
  local columns = text and 1 or math.min(figure.columns, count)
  local rows = math.ceil(count / columns)
  local page = { script = Script.new(), text = text, letter = text and 1 or 7.4, line = text and 1 or 16 }
  if text then
    page.width = math.min(math.max(math.tointeger(tonumber(os.getenv "COLUMNS" or "")) or 80, 40), 200) - 1
    page.height = rows * (count == 1 and 24 or 20)
  else
    page.width = figure.width or columns == 1 and 640 or columns * (columns == 2 and 440 or 340)
    page.height = figure.height or count == 1 and 420 or rows * (columns == 2 and 330 or 270)
  end
  return page, columns, rows
end

---@param figure Figure
---@param format "svg"|"png"|"pdf"|"text"
---@return string
return function(figure, format)
  local page, columns, rows = page_of(figure, format)
  local script, heading = page.script, math.ceil(1.6 * select(2, measure(page, figure.title)))
  page.height = page.height + ((page.text or not figure.height) and heading or 0)
  script:add("set encoding utf8; set terminal %s noenhanced", TERMINALS[format](page.width, page.height))
  script:add "set xrange [0:1]; set yrange [0:1]; set cbrange [0:1]; set clip two; set multiplot"
  local width, height = page.width / columns, (page.height - heading) / rows
  for k, panel in ipairs(figure.panels) do
    local left, top = (k - 1) % columns * width, page.height - heading - (k - 1) // columns * height
    if k == 1 then write(page, figure.title, page.width / 2, page.height - page.line, "center") end
    draw_panel(page, panel, { left = left, right = left + width, bottom = top - height, top = top })
    script:add "unset label"
  end
  script:add "unset multiplot; unset output"
  local drawn = script:run()
  -- These would show as tooltips, with gnuplot's own names for things.
  if format == "svg" then drawn = drawn:gsub("<title>[^<]*</title>", "") end
  return page.text and (drawn .. "\n"):gsub(" +\n", "\n"):gsub("^\n+", ""):gsub("\n+$", "\n") or drawn
end
