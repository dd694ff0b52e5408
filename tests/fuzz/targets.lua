-- The parsers that `make fuzz` tries. Each has `seeds()`, its first inputs, and `try(bytes)`, which raises for a find.
for name, value in pairs(require "batten") do
  _G[name] = value
end
local internal = require "batten.internal"
local native = internal "data.native"
local workbook = dofile "tests/data/workbook.lua"

local input -- the bytes being tried, which a message may quote
local folder = os.getenv "FUZZ_FOLDER"
rawset(io, "stderr", { write = function() end }) -- no notes

local function put(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
end

local function get(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function written(ending, value)
  data.write(folder .. "/written." .. ending, value)
  return get(folder .. "/written." .. ending)
end

-- The result of a call, or nil if it was refused in Batten's words, among them the given ones.
local function attempt(words, fn, ...)
  local ok, result = pcall(fn, ...)
  if ok then return result end
  for _, sign_of_a_bug in ipairs { "attempt to ", "bad argument", "integer representation" } do
    assert(not result:find(sign_of_a_bug, 1, true) or input:find(sign_of_a_bug, 1, true), result)
  end
  assert(result:find(words, 1, true), result)
end

local function read(ending, bytes, options)
  local path = folder .. "/input." .. ending
  os.remove(path)
  put(path, bytes)
  return attempt(path, data.read, path, options)
end

local function same(a, b) return a == b or a ~= a and b ~= b end

local function check_table(d)
  if not d then return end
  tostring(d)
  for _, column in pairs(d) do
    assert(#column == #d, "a column of another length")
    if type(column) == "table" then attempt("cannot be used as numbers", data.vector, column) end
  end
end

local targets = {}

-- The first byte of an input chooses among these.
local OPTIONS = {
  {},
  { header = true },
  { header = false },
  { skip = 1, dates = "ymd" },
  { decimal = ",", dates = "mdy" },
  { separator = " " },
  { separator = ",", missing = { "x", -99 } },
  { encoding = "latin1" },
  { encoding = "utf-16" },
  { table = 1 },
  { table = 2 },
}

targets.delimited = {
  seeds = function()
    return {
      '\0time,note,level\r\n1,"a, ""b""",2.5\r\n2,"c\nd",-0.25\r\n3,é,"1,200.5"\r\n',
      "\0Gauge 4\nsite: x\n\nday;level\n;[m]\n03/04/2021;2,5\n24/04/2021;NA\n\nTotal;2,5\nEnd of file\n",
      "\0# t (s)  v\n# s m\n 1  2.5D0 # one\n 2  -.25\n",
      '\0"a" "b"\n"1" 1 2\n"2" 2 3\n',
      "\0\u{FEFF}sep=|\nname|2001|2002\n---|---|---\nx|1|#N/A\n#DIV/0!|3|4\n",
      "\0a\tb\t\n12:30\t4 Mar 2021\t\n1:05 PM\t2021-03-04T01:02:03Z\t\n",
      "\0v\n1,5\n2\n",
      "\10# Scan 1\n# x y\n1 2\n\n# Scan 2\nx y z\n3 4 ---\n",
      "\0Holes\n2\nx\ny\n1 2\n",
    }
  end,
  try = function(bytes) check_table(read("csv", bytes:sub(2), OPTIONS[(bytes:byte() or 0) % #OPTIONS + 1])) end,
}

targets.asc = {
  seeds = function()
    return {
      written("asc", { { 0, 0, 1.5 }, { 1, 0, 0 / 0 }, { 0, 1, -2 } }),
      "NCOLS 1\r\nNROWS 2\r\nXLLCENTER 1,5\r\nYLLCENTER 0\r\nDX 1\r\nDY 2\r\n3 4\r\n",
    }
  end,
  try = function(bytes)
    local d = read("asc", bytes)
    check_table(d)
    if d and #data.names(d) == 3 and type(d[1]) == type(d[2]) then attempt("", written, "asc", d) end
  end,
}

targets.gzip = {
  seeds = function() return { written("csv.gz", data.eye(3)), written("csv.gz", data.zeros(5000)):rep(2) } end,
  try = function(bytes) check_table(read("csv.gz", bytes)) end,
}

local SHEET = workbook.rows {
  { "Title" },
  { "day", '<c t="s"><v>0</v></c>', "note" },
  { '<c s="1"><v>44259.5</v></c>', 1.234, 'a\t"b"_x000D_' },
  { '<c s="2"><v>0.25</v></c>', '<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', '<c t="b"><v>1</v></c>' },
}
local STRINGS = "<si><r><t>lev</t></r><r><t>el</t></r><rPh><t>x</t></rPh></si>"
local STYLES = '<numFmts><numFmt numFmtId="164" formatCode="[h]:mm;@"/></numFmts>'
  .. '<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs>'
local BOOK = '<workbookPr date1904="1"/><sheets><sheet name="One" state="visible" r:id="r1"/></sheets>'

targets.xlsx = {
  seeds = function() return { workbook.bytes { rows = SHEET, strings = STRINGS, styles = STYLES } } end,
  try = function(bytes) check_table(read("xlsx", bytes)) end,
}

-- Few changes of bytes leave an archive's checksums right, so here they are the XML of its parts.
targets.sheet = {
  seeds = function() return { table.concat({ SHEET, STRINGS, STYLES, BOOK }, "|") } end,
  try = function(bytes)
    local part = bytes:gmatch "[^|]+"
    check_table(read("xlsx", workbook.bytes { rows = part(), strings = part(), styles = part(), book = part() }))
  end,
}

local scratch = assert(io.tmpfile())

targets.cell = {
  seeds = function()
    return {
      "-1.5e-300",
      "9007199254740993",
      "1,234,567.25",
      "1\u{202F}234,5",
      "\u{2212}Inf",
      "#N/A",
      "4 Mar 2021",
      "3/4/21",
      "March 4, 2021 9:30 PM",
      "2021-03-04T09:30:05.25+02:00",
      "04.03.2021",
      "2021-03",
      "23:59:59,5",
    }
  end,
  try = function(text)
    local kind, value = native.read_cell(text)
    assert((kind & native.cell.VALUES ~= 0) == (value == value), "the kind and the value disagree")
    local expected = text:find "^[-+%d.eE]+$" and #text < 190 and tonumber(text:find "[.eE]" and text or text .. ".")
    assert(not expected or value == expected, "the C library reads another number")
    local is_date = kind >= native.cell.DATE and kind < native.cell.CLOCK and value > -6e10 and value < 2e11
    scratch:seek "set"
    local column = data.vector { value }
    assert(native.write_rows(scratch, { is_date and native.mark_dates(column) or column }, 1, ","))
    scratch:seek "set"
    assert(same(select(2, native.read_cell(scratch:read "l")), value), "it does not read back as written")
  end,
}

targets.npy = {
  seeds = function()
    local matrix = written("npy", data.eye(2))
    local halves = matrix:gsub("<f8", ">f2"):gsub("True, ", "False,")
    return { matrix, halves, (matrix:gsub("<f8", "|i1")), written("npy", { 1, 2, 3 }) }
  end,
  try = function(bytes)
    local array = read("npy", bytes)
    assert(not array or array.rows * array.cols <= #bytes, "more numbers than bytes")
  end,
}

for ending, other in pairs { pgm = "P2 # plain\n2 2\n9\n1 2\n3 4\n", png = false } do
  targets[ending] = {
    seeds = function() return { written(ending, data.eye(3)), written(ending, { { 0.1, 0.5 } }), other or nil } end,
    try = function(bytes)
      local image = read(ending, bytes)
      assert(not image or image:min() >= 0 and image:max() <= 1, "a level outside [0, 1]")
    end,
  }
end

-- Here every file has the right checksum, so that the function is built and used whatever its fields hold.
internal("data.json").sha256 = function() return "0" end

local models, listing = {}, assert(io.popen "ls tests/model/saved/*.json tests/model/saved/format2/*.json")
for path in listing:lines() do
  models[#models + 1] = get(path):gsub('("sha256":%s*")%x+', "%10")
end
assert(listing:close())

local function try_model(bytes)
  local g = read("json", bytes)
  if not g then return end
  attempt("", tostring, g)
  for dimensions = 1, 3 do
    local sites = data.mesh(table.unpack({ { -1, 0.3, 2 }, { 0.5 }, { 0.1 } }, 1, dimensions))
    if attempt("", g, sites) then attempt("", g.stderr, g, sites) end
  end
end

targets.json = { seeds = function() return models end, try = try_model }

-- Few changes of bytes leave JSON valid, so here they choose a model, then fields of it and what each becomes.
local VALUES, NUMBERS = {}, "0 1 2 3 4 7 -1 0.5 40 1e6 2147483647 1e18 1e308 -1e308 1e-320"
for value in (NUMBERS .. ' true false null [] [0] [1,1] {} "" "rbf"'):gmatch "%S+" do
  VALUES[#VALUES + 1] = value
end

local function edit(text, place, choice)
  local fields = {}
  for name, from in text:gmatch '()"[%w_]+":()' do
    fields[#fields + 1] = { name, from }
  end
  local name, from = table.unpack(fields[place % #fields + 1])
  if choice >= 240 then return text:sub(1, name) .. "_" .. text:sub(name + 1) end
  if choice >= 120 then from = text:match("^%[()[-%d]", from) or from end -- the first number of a list
  local rest = text:match("^%b[](.*)", from) or text:match("^%b{}(.*)", from) or text:match("^[^,}%]]*(.*)", from)
  return text:sub(1, from - 1) .. VALUES[choice % #VALUES + 1] .. rest
end

targets.model = {
  seeds = function() return { "\0" } end,
  try = function(bytes)
    local text = models[(bytes:byte() or 0) % #models + 1]
    for place, choice in bytes:sub(2, 9):gmatch "(.)(.)" do
      text = edit(text, place:byte(), choice:byte())
    end
    try_model(text)
  end,
}

local target = targets[os.getenv "FUZZ_PARSER"] or error "no such parser"
for i, seed in ipairs(target.seeds()) do
  put(("%s/inputs/seed-%d"):format(folder, i), seed)
end
return function(bytes)
  input = bytes
  target.try(bytes)
end
