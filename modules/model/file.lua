-- A fitted function as a JSON file. docs/model-files.md defines the format.
local Fitted = require "model.fitted"
local Outputs = require "model.outputs"
local Saved = require "model.saved"
local arrays = require "linalg.arrays"
local check = require "base.check"
local json = require "data.json"
local open_input = require("data.input").file
local patterns = require "linalg.patterns"
local saved_basis = require "model.saved_basis"
local saved_posterior = require "model.saved_posterior"

local FORMAT, KIND = 2, "batten function"

-- A file is read whole, and takes several times its size while it is parsed.
local MOST_BYTES = 2e9

local file = {}

---The value with its matrices as tables.
---@param value any
---@return any
local function plain(value)
  if arrays.is_array(value) and not arrays.is_matrix(value) or type(value) ~= "table" and type(value) ~= "userdata" then
    return value
  end
  if arrays.is_array(value) then return { rows = value.rows, cols = value.cols, values = arrays.flat(value) } end
  if type(value) == "userdata" then
    local i, j, values = patterns.triplets(value)
    return { rows = value.rows, cols = value.cols, i = i, j = j, values = values }
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = plain(item)
  end
  return copy
end

---A hash of the values, not of the text, so that a file may be reformatted.
---@param document table
---@return string
local function checksum(document)
  local pieces = {}
  ---@param value any
  local function visit(value)
    if type(value) == "number" then value = arrays.array { value } end
    if type(value) ~= "table" then
      pieces[#pieces + 1] = arrays.is_array(value) and value + 0 or tostring(value) -- adding 0 turns -0 into 0
      return
    end
    for _, item in ipairs(value) do
      visit(item)
    end
    for _, key in ipairs(check.sorted_keys(value)) do
      if value ~= document or key ~= "sha256" then
        visit(key)
        visit(value[key])
      end
    end
  end
  visit(document)
  return json.sha256(pieces)
end

---@param g Fitted
---@return table
local function fields_of(g)
  local fields, posterior = saved_basis.fields(g.basis), g.posterior()
  fields.names = g.column_names or nil
  fields.coefficients = g.z
  fields.low = g.low or nil
  fields.posterior = posterior and saved_posterior.fields(posterior, g.basis)
  return fields
end

---@param g Outputs
---@return table
local function fields_of_outputs(g)
  local groups = {}
  for i, group in ipairs(g.groups) do
    groups[i] =
      { blend = fields_of(group.blend), columns = group.columns, coefficients = group.Z, ratios = group.ratios }
    groups[i].noises = group.noises
  end
  return { groups = groups, outputs = g.output_names or nil }
end

---@param path string
---@param g any
function file.write(path, g)
  if not (Fitted.is(g) or Outputs.is(g)) then
    check.fail("data.write: a .json file holds a fitted function, such as s[f], not %s", check.describe(g))
  end
  local document = Outputs.is(g) and fields_of_outputs(g) or fields_of(g)
  document.kind = KIND
  document.format = FORMAT
  document = plain(document)
  document.sha256 = checksum(document)
  require "data.save"(path, function(out)
    local done, why = json.write(out, document)
    if done and (out:seek() or 0) > MOST_BYTES then
      return nil, ("the function needs more than the limit of %g GB"):format(MOST_BYTES / 1e9)
    end
    return done, why
  end)
end

---@param saved Saved
---@param format integer
---@return Fitted
local function restored_function(saved, format)
  local basis = saved_basis.restore(saved) --[[@as Basis|table]]
  local z = saved:vector("coefficients", basis.size)
  local low = saved:has "low" and saved:vector("low", basis.size) or nil
  local posterior = saved:has "posterior" and saved_posterior.restore(saved:part "posterior", basis, format) or nil
  local names = saved:has "names" and saved:texts("names", basis.dimension) or nil
  if format == 1 then names = basis.names end -- only a linear function had any
  return Fitted.new(basis, z, low, function() return posterior end, names)
end

---@param saved Saved
---@param format integer
---@return Outputs
local function restored_outputs(saved, format)
  local groups, places = {}, { arrays.zeros(0) }
  for i, part in ipairs(saved:parts "groups") do
    local blend, columns = restored_function(part:part "blend", format), part:vector "columns"
    groups[i] = { blend = blend, columns = columns, ratios = part:vector("ratios", #columns) }
    groups[i].Z = part:matrix("coefficients", blend.basis.size, #columns)
    part:require(
      #columns > 0 and groups[i].ratios:min() >= 0 and blend.basis.dimension == groups[1].blend.basis.dimension,
      "ratios"
    )
    groups[i].noises = part:has "noises" and part:vector("noises", #columns) or nil
    places[i + 1] = columns
  end
  local all = arrays.stack(places)
  saved:require(#all > 0 and arrays.largest(all:take(arrays.order(all)) - arrays.range(1, #all)) == 0, "groups")
  return Outputs.new(groups, saved:has "outputs" and saved:texts("outputs", #all) or nil)
end

---@param document table
---@return Fitted|Outputs
local function restored(document)
  local saved = Saved.new(document, "")
  local g = (saved:has "groups" and restored_outputs or restored_function)(saved, document.format)
  if saved:text "sha256" ~= checksum(document) then check.fail "its values do not match its checksum" end
  return g
end

---@param path string
---@return string
local function text_of(path)
  local input <close> = open_input(path)
  local size = input:seek "end" or 0
  if size > MOST_BYTES and size < math.maxinteger then -- a folder claims the largest size
    check.fail("%s has %.3g GB; the limit for a saved function is %g GB", path, size / 1e9, MOST_BYTES / 1e9)
  end
  input:seek "set"
  local text, failure = input:read "a"
  return text or check.fail("cannot read %s: %s", path, failure)
end

---@param path string
---@param options? table
---@return Fitted|Outputs
function file.read(path, options)
  check.options("data.read of a .json file", options, {})
  local text = text_of(path)
  local document, why ---@type any, string?
  if text:find(KIND, 1, true) then -- other JSON may be large, and is refused without parsing it
    document, why = json.read(text:find "^\u{FEFF}" and text:sub(4) or text)
  end
  if why then check.fail("%s is damaged, or is not JSON: %s", path, why) end
  local ours = type(document) == "table" and document.kind == KIND
  if ours and type(document.format) == "number" and document.format > FORMAT then
    check.fail(
      "%s has format version %g, and this release reads up to %d: use a newer Batten",
      path,
      document.format,
      FORMAT
    )
  elseif not ours or document.format ~= 1 and document.format ~= FORMAT then
    check.fail('%s is damaged, or is no saved function: those have "kind": "%s" and a format version', path, KIND)
  end
  local ok, result = pcall(restored, document)
  if not ok then check.fail("%s is damaged: %s", path, (tostring(result):gsub("^.-:%d+: ", ""))) end
  return result
end

return file
