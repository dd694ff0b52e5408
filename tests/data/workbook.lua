-- Makes the bytes of small workbooks, for the specs and the fuzzer.
local workbook = {}

local CRC = {}
for byte = 0, 255 do
  local value = byte
  for _ = 1, 8 do
    value = value >> 1 ~ (value & 1) * 0xEDB88320
  end
  CRC[byte] = value
end

local function crc32(bytes)
  local value = 0xFFFFFFFF
  for i = 1, #bytes do
    value = CRC[(value ~ bytes:byte(i)) & 255] ~ value >> 8
  end
  return value ~ 0xFFFFFFFF
end

-- An archive of { name, bytes [, the size that it claims] }. With a claim, the bytes are taken to be deflated.
function workbook.zip(parts)
  local body, list = "", ""
  for _, part in ipairs(parts) do
    local name, bytes, claim = table.unpack(part)
    local method = claim and 8 or 0
    local about = ("<I2I2I2I4I4I4I4I2I2"):pack(20, 0, method, 0, crc32(bytes), #bytes, claim or #bytes, #name, 0)
    list = list .. "PK\1\2\20\0" .. about .. ("<I2I2I2I4I4"):pack(0, 0, 0, 0, #body) .. name
    body = body .. "PK\3\4" .. about .. name .. bytes
  end
  return body .. list .. "PK\5\6" .. ("<I4I2I2I4I4I2"):pack(0, #parts, #parts, #list, #body, 0)
end

local function relations(...)
  local list = {}
  for k, pair in ipairs { ... } do
    list[k] = ('<Relationship Id="r%d" Type="http://example.org/%s" Target="%s"/>'):format(k, pair[1], pair[2])
  end
  return "<Relationships>" .. table.concat(list) .. "</Relationships>"
end

-- Of the XML within these elements: `rows` and `second`, two sheets; `strings`; `styles`; `book`.
function workbook.bytes(given)
  local function sheet(rows) return ("<worksheet><sheetData>%s</sheetData></worksheet>"):format(rows or "") end
  local targets = relations(
    { "worksheet", "one.xml" },
    { "worksheet", "/xl/two.xml" },
    { "sharedStrings", "strings.xml" },
    { "styles", "styles.xml" }
  )
  local book = given.book or '<sheets><sheet name="One" r:id="r1"/></sheets>'
  return workbook.zip {
    { "_rels/.rels", relations { "officeDocument", "xl/book.xml" } },
    { "xl/book.xml", "<workbook>" .. book .. "</workbook>" },
    { "xl/_rels/book.xml.rels", targets },
    { "xl/one.xml", given.whole or sheet(given.rows), given.claim },
    { "xl/two.xml", sheet(given.second) },
    { "xl/strings.xml", "<sst>" .. (given.strings or "") .. "</sst>" },
    { "xl/styles.xml", "<styleSheet>" .. (given.styles or "") .. "</styleSheet>" },
  }
end

-- Rows of numbers, texts, cells as XML, and false for a cell that is left out.
function workbook.rows(list)
  local out = {}
  for i, row in ipairs(list) do
    out[#out + 1] = ('<row r="%d">'):format(i)
    for j, cell in ipairs(row) do
      if type(cell) == "number" then cell = ("<c><v>%.17g</v></c>"):format(cell) end
      if cell and not cell:find "^<c" then cell = ('<c t="inlineStr"><is><t>%s</t></is></c>'):format(cell) end
      out[#out + 1] = cell and cell:gsub("^<c", ('<c r="%c%d"'):format(64 + j, i)) or nil
    end
    out[#out + 1] = "</row>"
  end
  return table.concat(out)
end

return workbook
