-- Where a figure goes: a file, the terminal, or whoever is collecting figures.
local check = require "base.check"
local plain_locale = require("base.native").plain_locale
local render = require "plot.render"

local output = {}

---@type fun(svg: string, title?: string)?
local collector

---Calls `run`, and hands each figure that it plots to `collect` as SVG text in place of drawing it on the terminal.
---A figure that names a file is written there as well.
---@param collect fun(svg: string, title?: string)
---@param run function
---@param ... any for `run`
---@return any ... what `run` returns
function output.collecting(collect, run, ...)
  local before = collector
  local _ <close> = setmetatable({}, { __close = function() collector = before end })
  collector = collect
  return run(...)
end

---@param who string
---@param path any
---@return Format
function output.format_of(who, path)
  if path == nil then return "text" end
  local ending = type(path) == "string" and not path:find "\0" and path:lower():match "%.(%w+)$"
  if ending ~= "svg" and ending ~= "png" and ending ~= "pdf" then
    check.fail("%s: the file must end in .svg, .png or .pdf, and is %s", who, check.describe(path))
  end
  return ending --[[@as "svg"]]
end

---gnuplot reads only decimal points.
---@param figure Figure
---@param format Format
---@return string
local function draw(figure, format)
  local _ <close> = plain_locale()
  return render(figure, format)
end

---@param figure Figure
---@param format Format
---@param path? string
function output.deliver(figure, format, path)
  local drawn = (path or not collector) and draw(figure, format) or ""
  if path then
    require "data.atomic"(path, function(temporary)
      local file, why = io.open(temporary, "wb")
      if not file then return nil, why end
      local written, trouble = file:write(drawn)
      local closed, late = file:close()
      return written and closed, trouble or late
    end)
  elseif not collector then
    io.stdout:write(drawn):flush()
  end
  if collector then
    collector(format == "svg" and drawn or draw(figure, "svg"), figure.title or figure.panels[1].title)
  end
end

return output
