-- Records as bytes, between a job and its parent and in the journal. A record is a list of numbers and strings:
--
--   "input", path, role, sha256, bytes      a file that was read
--   "result", index, name, value, ...       a run that returned
--   "failure", index, message               a run that raised
--   "launch", name                          first in a file of the journal
--   "ready", fingerprint                    a job has loaded the script, or
--   "broken", message                       could not
--   "run", index, ...                       from the parent: runs to do
--
-- It is framed by its length and a checksum, so that one that is cut short or damaged is never taken for another.
local sha256 = require("data.json").sha256

local records = {}

local HEAD, CHECKSUM = "<I4c8", 8
local HEAD_SIZE = HEAD:packsize()

---@param record (number|string)[]
---@return string
function records.encode(record)
  local parts = {}
  for k, value in ipairs(record) do
    parts[k] = type(value) == "string" and ("<c1s4"):pack("s", value) or ("<c1d"):pack("d", value)
  end
  local body = table.concat(parts)
  return HEAD:pack(#body, sha256({ body }):sub(1, CHECKSUM)) .. body
end

---Calls `each` for the sound records at the start of the bytes.
---@param bytes string
---@param each fun(record: any[], encoded: string)
---@return string rest
function records.decode(bytes, each)
  local at = 1
  while #bytes - at + 1 >= HEAD_SIZE do
    local size, checksum, start = HEAD:unpack(bytes, at)
    if start + size - 1 > #bytes then break end
    local body, record, position = bytes:sub(start, start + size - 1), {}, 1
    if sha256({ body }):sub(1, CHECKSUM) ~= checksum then break end
    while position <= size do
      record[#record + 1], position = (body:sub(position, position) == "s" and "<xs4" or "<xd"):unpack(body, position)
    end
    each(record, bytes:sub(at, start + size - 1))
    at = start + size
  end
  return bytes:sub(at)
end

---@param list StudyInput[]
---@return string
function records.of_inputs(list)
  local parts = {}
  for k, input in ipairs(list) do
    parts[k] = records.encode { "input", input.path, input.role, input.sha256, input.bytes }
  end
  return table.concat(parts)
end

---@param record any[]
---@return StudyInput
function records.input(record) return { path = record[2], role = record[3], sha256 = record[4], bytes = record[5] } end

---@param index integer
---@param outcome RunOutcome
---@return string
function records.of_outcome(index, outcome)
  if type(outcome) == "string" then return records.encode { "failure", index, outcome } end
  local record = { "result", index }
  for name, value in pairs(outcome) do
    table.move({ name, value }, 1, 2, #record + 1, record)
  end
  return records.encode(record)
end

---@param record any[] a result or a failure
---@return integer index
---@return RunOutcome
function records.outcome(record)
  if record[1] == "failure" then return math.floor(record[2]), record[3] end
  local results = {}
  for k = 3, #record, 2 do
    results[record[k]] = record[k + 1]
  end
  return math.floor(record[2]), results
end

return records
