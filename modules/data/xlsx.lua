-- Workbooks in the Office Open XML format (ECMA-376). A sheet becomes delimited text, and is read by the same rules.
local Source = require "data.delimited.source"
local check = require "base.check"
local input = require "data.input"
local native = require "data.native"
local reader = require "data.delimited.read"
local show = require "data.show"

local xlsx = {}

local OPTIONS = { "sheet", "header", "skip", "table", "missing", "decimal", "dates" }
local ZIP, COMPOUND_FILE = "PK", "\xD0\xCF"

-- A sheet's text may take this much, plus a multiple of the file's size. Repeated texts and empty cells cost a file
-- next to nothing.
local SPARE_BYTES, MOST_GROWTH = 32 << 20, 200

-- The number formats that need no definition, and show dates (d) or times alone (c), as ranges of their numbers.
local BUILT_IN = {
  { 14, 17, "d" },
  { 18, 21, "c" },
  { 22, 22, "d" },
  { 27, 31, "d" },
  { 32, 33, "c" },
  { 34, 36, "d" },
  { 45, 47, "c" },
  { 50, 58, "d" },
  { 71, 74, "d" },
  { 75, 76, "c" },
  { 77, 77, "d" },
  { 78, 80, "c" },
  { 81, 81, "d" },
}

---@class Book
---@field path string
---@field file file*

---The wanted attributes, by name, of each element of a part that has this name and parent.
---@param book Book
---@param part? string
---@param parent string
---@param name string
---@param ... string
---@return table<string, string>[]
local function elements(book, part, parent, name, ...)
  if not part then return {} end
  local values, fault = native.list_elements(book.file, part, parent, name, ...)
  if not values then check.fail("%s %s", book.path, fault) end
  local wanted, list, k = { ... }, {}, 0
  for value in values:gmatch "([^\0]*)\0" do
    if k % #wanted == 0 then list[#list + 1] = {} end
    list[#list][wanted[k % #wanted + 1]] = value
    k = k + 1
  end
  return list
end

---The parts that a part refers to: by the last word of their type, and then by identifier or from 1.
---@param book Book
---@param part string
---@return table<string, table<string|integer, string>>
local function related(book, part)
  local folder, name = part:match "^(.-)([^/]*)$"
  local list, parts = folder .. "_rels/" .. name .. ".rels", setmetatable({}, { __index = function() return {} end })
  for _, relation in ipairs(elements(book, list, "Relationships", "Relationship", "Id", "Type", "Target")) do
    local kind = relation.Type:sub(-40):match "%a*$"
    local target = relation.Target:match "^/(.*)" or folder .. relation.Target
    parts[kind] = parts[kind]
    parts[kind][relation.Id] = target
    table.insert(parts[kind], target)
  end
  return parts
end

---What a format such as `dd.mm.yyyy`, `[h]:mm` or `0.0 "days"` shows.
---@param code string
---@return "d"|"c"|"n"
local function kind_of_code(code)
  code = code:sub(1, 255):lower():gsub('"[^"]*"', ""):gsub("[\\_*].", ""):gsub("%[([hms]+)%]", "h"):gsub("%b[]", "")
  code = code:match "^[^;]*"
  if code:find "general" or code:gsub("s[.,]0+", "s"):find "[0#?]" then return "n" end
  if code:find "[dy]" then return "d" end
  if code:find "[hs]" then return "c" end
  return code:find "m" and "d" or "n"
end

---A letter for each style of cell, as `kind_of_code` gives.
---@param book Book
---@param part? string
---@return string
local function styles_of(book, part)
  local kinds, letters = {}, {}
  for _, range in ipairs(BUILT_IN) do
    for id = range[1], range[2] do
      kinds[tostring(id)] = range[3]
    end
  end
  for _, format in ipairs(elements(book, part, "numFmts", "numFmt", "numFmtId", "formatCode")) do
    kinds[format.numFmtId] = kind_of_code(format.formatCode)
  end
  for k, style in ipairs(elements(book, part, "cellXfs", "xf", "numFmtId")) do
    letters[k] = kinds[style.numFmtId] or "n"
  end
  return table.concat(letters)
end

---@alias Sheet { name: string, state: string, id: string }

---The sheet with that name or number, or else the first that is neither hidden nor a chart.
---@param path string
---@param sheets Sheet[]
---@param parts table<string|integer, string> those of the worksheets
---@param wanted any
---@return Sheet
local function choose(path, sheets, parts, wanted)
  local names = {}
  for k, sheet in ipairs(sheets) do
    names[k] = sheet.name
    if wanted == nil and parts[sheet.id] and not sheet.state:lower():find "hidden" then return sheet end
    if wanted == k or type(wanted) == "string" and wanted:lower() == sheet.name:lower() then
      if not parts[sheet.id] then check.fail("%s: the sheet '%s' is a chart, and holds no cells", path, sheet.name) end
      return sheet
    end
  end
  if wanted == nil then check.fail("%s is damaged, or is no workbook: it has no sheet of cells", path) end
  check.fail("%s has no sheet %s; %s", path, check.describe(wanted), check.suggest(wanted, names))
  return sheets[1]
end

---@param sheets Sheet[]
---@param parts table<string|integer, string> those of the worksheets
---@param read Sheet
---@return string[]
local function other_names(sheets, parts, read)
  local others = {}
  for _, sheet in ipairs(sheets) do
    if sheet ~= read and parts[sheet.id] then others[#others + 1] = show.excerpt(sheet.name, 31) end
  end
  return others
end

---@param path string
---@param given? table
---@return DataTable
function xlsx.read(path, given)
  given = check.options("data.read of a workbook", given, OPTIONS)
  local options = reader.options(given)
  local file <close>, start = input.open(path, #ZIP)
  if start == COMPOUND_FILE then
    check.fail("%s has a password, or is in the old .xls format; save it as .xlsx without a password", path)
  elseif start ~= ZIP then
    check.fail("%s is not a workbook; if it is text, end its name in .csv", path)
  end
  local book = { path = path, file = file }
  local main = related(book, "").officeDocument[1] or "xl/workbook.xml"
  local parts, sheets = related(book, main), elements(book, main, "sheets", "sheet", "name", "state", "id")
  local sheet = choose(path, sheets, parts.worksheet, given.sheet)
  local settings = elements(book, main, "workbook", "workbookPr", "date1904")[1]
  local text <close>, width, uncomputed = native.read_sheet(
    file,
    parts.worksheet[sheet.id],
    parts.sharedStrings[1],
    styles_of(book, parts.styles[1]),
    settings and settings.date1904:find "^[1t]",
    options.decimal or ".",
    SPARE_BYTES + MOST_GROWTH * file:seek "end"
  )
  if not text then check.fail("%s %s", path, width) end
  local name = ("%s, sheet '%s'"):format(path, show.excerpt(sheet.name, 31))
  local others = other_names(sheets, parts.worksheet, sheet)
  local choice = others[1] and "the option `sheet` picks another: " .. check.listed(others)
  if width == 0 and uncomputed == 0 then check.fail("%s is empty; %s", name, choice or "there is no other") end
  options.separator = width > 1 and "\t" or ""
  options.has_stored_numbers = true -- their points are ours, and say nothing of how the texts were typed
  local source = Source.new(name, text, options)
  if choice and given.sheet == nil then source:remark("%s", choice) end
  if uncomputed > 0 then
    local formulas = show.counted(uncomputed, "formula")
    source:remark("no value was saved for %s; open the file in a spreadsheet and save it again", formulas)
  end
  return reader.read_source(source)
end

---@param path string
function xlsx.write(path) check.fail("cannot write %s: workbooks are only read; write a .csv file", path) end

return xlsx
