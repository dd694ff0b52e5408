-- Finds a file's separator, its number of columns and which of them hold values, from its first records.
-- Each separator is tried, and the one that makes the most rows of one width, with the most values, wins.
local Source = require "data.delimited.source"
local native = require "data.native"

local count = Source.count

local CANDIDATES = { "\t", ";", "|", ",", "", " " } -- the earlier wins a tie
local SAMPLE, LONG_SAMPLE, ENOUGH_ROWS = 100, 10000, 20

---@class Trial
---@field dialect Dialect
---@field records Record[]
---@field width integer
---@field score number
---@field rows integer records with values and of that width

---How much a record says for its separator. One row with values outweighs a whole sample of text.
---@param shape string
---@return number
local function weight(shape)
  if shape:find "^t*k" then return 0.01 / LONG_SAMPLE end
  local values = count(shape, "v")
  return values > 0 and 1 + values / (values + count(shape, "tk")) or 0.1 / LONG_SAMPLE
end

---@param source Source
---@param separator string
---@param most integer
---@return Trial
local function try(source, separator, most)
  local dialect = { separator = separator, missing = source.options.missing_words }
  local records = source.text:survey(dialect, source.start, most)
  local weights, scores, rows, width = {}, { [1] = 0 }, {}, 1
  for _, record in ipairs(records) do
    local shape, fields = record.shape, #record.shape
    weights[shape] = weights[shape] or weight(shape)
    if fields > 1 or separator == "" then
      scores[fields] = (scores[fields] or 0) + weights[shape]
      rows[fields] = (rows[fields] or 0) + (weights[shape] > 1 and 1 or 0)
      if scores[fields] > scores[width] then width = fields end
    end
  end
  return { dialect = dialect, records = records, width = width, score = scores[width], rows = rows[width] or 0 }
end

---Names on the first line and as many fields on every other outweigh any numbers that another separator finds
---within the text.
---@param trial Trial
---@return boolean
local function is_regular(trial)
  if trial.width == 1 or trial.dialect.separator == " " or trial.records[1].shape:find "v" then return false end
  for _, record in ipairs(trial.records) do
    if #record.shape ~= trial.width then return false end
  end
  return true
end

---Whether another separator makes more values and less text of the rows that spaces seem to split, as it does
---of `1,3/14/21 1:00 PM,2.5`. If its rows are ragged, that is then their fault.
---@param trial Trial
---@param spaces Trial
---@return boolean
local function explains_better(trial, spaces)
  local shapes, values, texts = {}, 0, 0
  for _, record in ipairs(trial.records) do
    shapes[record.start] = record.shape
  end
  for _, record in ipairs(spaces.records) do
    local shape = shapes[record.start]
    if shape and #record.shape == spaces.width and record.shape:find "v" then
      values = values + count(shape, "v") - count(record.shape, "v")
      texts = texts + count(shape, "tk") - count(record.shape, "tk")
    end
  end
  return values > 0 and texts < 0
end

---A single column with decimal commas looks like two columns of whole numbers under a title.
---@param source Source
---@param commas Trial
---@param single Trial
---@return Trial
local function settle_commas(source, commas, single)
  local records, decimal = commas.records, source.options.decimal
  if commas.width ~= 2 or single.rows < commas.rows or commas.rows == 0 or decimal == "." then return commas end
  if decimal == "," then return single end
  for _, record in ipairs(records) do
    if #record.shape == 2 and not record.shape:find "v" then return commas end
  end
  if records[1].shape ~= "t" or records[2].after_gap then return commas end
  if single.rows > commas.rows then return single end
  source:fail(
    '%s could be one number or two; give { decimal = "," } or { separator = "," }',
    source:cite(records[2].start)
  )
  return commas
end

---@param source Source
---@param most integer
---@return Trial
local function best_trial(source, most)
  local single = try(source, "", most)
  if #single.records == 0 then return single end
  local head = source.text:sub(source.start, single.records[#single.records].stop)
  local best, best_score, trials = single, 0, {}
  for _, separator in ipairs(CANDIDATES) do
    if head:find(separator, 1, true) or (separator == " " and trials["\t"]) then
      local trial = separator == "" and single or try(source, separator, most)
      local score = trial.score * (is_regular(trial) and 100 * LONG_SAMPLE or 1)
      local wins = score > best_score * 1.05 and not (separator == " " and explains_better(best, trial))
      if wins then
        best, best_score = trial, score
      end
      trials[separator] = trial
    end
  end
  local commas = trials[","]
  local in_doubt = commas and (best == commas or best == single and commas.rows > 0)
  return in_doubt and settle_commas(source, commas, single) or best
end

---Takes the separator from a first line such as `sep=;`, which spreadsheets write.
---@param source Source
---@return string?
local function declared_separator(source)
  local separator = source:line(source.start):match '^"?[sS][eE][pP]=([%p\t ])"?[,;]*$'
  if separator then source.start = source.text:skip(source.start, 1) end
  return separator
end

---@param source Source
---@return Trial
local function choose(source)
  local declared = declared_separator(source)
  local separator = source.options.separator or declared
  local function attempt(most) return separator and try(source, separator, most) or best_trial(source, most) end
  local trial = attempt(SAMPLE)
  if trial.rows < ENOUGH_ROWS and #trial.records == SAMPLE then trial = attempt(LONG_SAMPLE) end
  return trial
end

---Which columns hold mostly values, from the first row with a value on; and the last column that holds anything.
---@param trial Trial
---@return boolean[], integer
local function profile(trial)
  local tally, begun = {}, false
  for _, record in ipairs(trial.records) do
    local shape = record.shape
    begun = begun or (#shape == trial.width and shape:find "v" ~= nil and not shape:find "^t*k")
    if #shape == trial.width then tally[shape] = (tally[shape] or 0) + (begun and shape:find "v" and 1 or 0) end
  end
  local numeric, filled, letter = {}, 1, { v = 1, t = -1, k = -1, m = 0, e = 0 }
  for j = 1, trial.width do
    local balance, has_value = 0, false
    for shape, times in pairs(tally) do
      local cell = shape:sub(j, j)
      balance, has_value = balance + times * letter[cell], has_value or (cell == "v" and times > 0)
      if cell ~= "e" then filled = j end
    end
    numeric[j] = has_value and balance >= 0
  end
  return numeric, filled
end

---Sets the source's dialect and `numeric`, and returns its first records.
---@param source Source
---@return Record[]
return function(source)
  local trial = choose(source)
  if #trial.records == 0 then
    source:fail("the file is empty%s", source.text:size() > 4 and ", or has only comments and lines to skip" or "")
  end
  if trial.width > native.cell.MOST_COLUMNS then
    source:fail("a line has more than %d columns, which is the limit", native.cell.MOST_COLUMNS)
  end
  local dialect = trial.dialect
  source.dialect, dialect.width, dialect.is_all_text = dialect, trial.width, trial.rows == 0
  source.numeric, dialect.least_width = profile(trial)
  return source.text:survey(dialect, source.start, #trial.records + 1)
end
