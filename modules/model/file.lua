-- A fitted function as a JSON file. docs/model-files.md defines the format.
local Covariance = require "linalg.covariance"
local Fitted = require "model.fitted"
local Saved = require "model.saved"
local arrays = require "linalg.arrays"
local check = require "base.check"
local json = require "data.json"
local open_input = require("data.input").file

local FORMAT, KIND, MOST_BYTES = 2, "batten function", 2e9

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
    local i, j, values = require("linalg.patterns").triplets(value)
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
    if type(value) ~= "table" then
      pieces[#pieces + 1] = type(value) == "number" and arrays.array { value } + 0
        or arrays.is_array(value) and value + 0
        or tostring(value)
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

---@param posterior Posterior
---@return table
local function saved_posterior(posterior)
  local c, k = posterior.covariance, posterior.krigings[1]
  return {
    covariance = c and {
      variance = posterior.variance,
      root = c.root,
      inner = c.inner and c.inner:saved(),
      select = c.select,
      minus = c.minus,
      slack = c.slack,
      constant = c.constant,
      shift = c.shift,
    },
    kriging = k and { weights = k.weights, lambda = k.lambda, scale = k.scale, estimated = k.estimated, seen = k.seen },
  }
end

---@param path string
---@param g any
function file.write(path, g)
  if not Fitted.is(g) then
    check.fail("data.write: a .json file holds a fitted function, such as s[f], not %s", check.describe(g))
  end
  local document = {
    kind = KIND,
    format = FORMAT,
    space = g.basis.kind,
    basis = g.basis:saved(),
    names = g.column_names or nil,
    coefficients = g.z,
    low = g.low or nil,
  }
  local posterior = g.posterior()
  document.absent = g.basis.present and arrays.where(g.basis.present, -1, 0)
  document.posterior = posterior and saved_posterior(posterior)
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
---@return Root
local function restored_root(saved)
  if saved:has "band" then
    local R = saved:matrix "band"
    saved:require(R.rows > 0 and R.cols > 0 and R:row(1):min() > 0, "band")
    return require("linalg.backends.banded").Root.new(R)
  end
  local size = saved:part "precision":integer("rows", 1, #saved:part "precision":vector "values")
  local root = require("linalg.backends.sparse").Root.new(
    require("linalg.operator").sparse(saved:operator("precision", size, size))
  )
  saved:require(root, "precision")
  return root --[[@as Root]]
end

---@param saved Saved
---@param size integer
---@param centers integer
---@return Seen
local function restored_seen(saved, size, centers)
  local gain = saved:matrix("gain", size)
  return { gain = gain, functionals = saved:operator("functionals", gain.cols, centers) }
end

---@param saved Saved
---@param basis Basis
---@return Posterior
local function restored_posterior(saved, basis)
  local posterior = { krigings = {} }
  if saved:has "covariance" then
    local c = saved:part "covariance"
    local fields = { root = c:matrix("root", basis.size) }
    c:require(fields.root.cols <= basis.size, "root")
    if c:has "inner" then
      fields.inner = restored_root(c:part "inner")
      fields.select = c:operator("select", basis.size, fields.inner.size)
      if c:has "minus" then
        fields.minus = c:matrix("minus", fields.inner.size)
        fields.slack = c:matrix("slack", fields.minus.cols, fields.minus.cols)
      end
      if c:has "shift" then
        fields.constant, fields.shift = c:vector("constant", basis.size), c:vector("shift", fields.inner.size)
      end
    end
    posterior.covariance, posterior.variance = Covariance.new(fields), c:number "variance"
    c:require(posterior.variance >= 0, "variance")
  end
  if saved:has "kriging" or not posterior.covariance then
    local k = saved:part "kriging"
    local rbf = basis --[[@as RbfBasis]]
    saved:require(rbf.kernel and k:number "lambda" >= 0 and k:number "scale" >= 0, "kriging")
    local centers = rbf.centers
    local weights = k:has "weights" and k:vector("weights", centers.rows) or nil
    local estimated = k:has "estimated" and k:boolean "estimated"
    k:require(not estimated or centers.cols <= 3 and centers.rows > 2 * (basis.size - centers.rows), "estimated")
    k:require(not (estimated and weights) or assert(weights):min() > 0, "weights")
    posterior.krigings[1] = require(estimated and "kriging.estimated" or "kriging.exact").new {
      basis = basis,
      weights = weights,
      lambda = k:number "lambda",
      scale = k:number "scale",
      seen = k:has "seen" and restored_seen(k:part "seen", basis.size, centers.rows) or nil,
    }
  end
  return posterior
end

---@param saved Saved
---@param basis Basis|table
---@return string[]?
local function restored_names(saved, basis)
  if saved:number "format" == 1 then return basis.names end -- only a linear function had any
  return saved:has "names" and saved:texts("names", basis.dimension) or nil
end

---@param document table
---@return Fitted
local function restored(document)
  local saved = Saved.new(document, "")
  local module = require("spaces.registry")[saved:text "space"]
  saved:require(module and require(module).restore, "space")
  local basis = require(module).restore(saved:part "basis")
  if saved:has "absent" then
    local absent = saved:vector "absent"
    saved:require(basis.with_zeros and #arrays.where(absent, 0.999, basis.size) == #absent, "absent")
    basis = basis:with_zeros(absent)
  end
  local z, low = saved:vector("coefficients", basis.size), saved:has "low" and saved:vector("low", basis.size) or nil
  local posterior = saved:has "posterior" and restored_posterior(saved:part "posterior", basis) or nil
  local names = restored_names(saved, basis)
  if saved:text "sha256" ~= checksum(document) then check.fail "its values do not match its checksum" end
  return Fitted.new(basis, z, low, function() return posterior end, names)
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
---@return Fitted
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
