-- The folds of cross-validation: which rows each holds out, and the model without them.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@class Fold
---@field model Model
---@field held table<integer, Term> by loss, its held-out rows

local folds = {}

-- The rows a fold from which one loss alone is all but sure to reach every fold.
local LEAST_ALIGNED = 8

---@param term Term
---@return boolean whether folds share its rows. A lone row is no data, but a wish
local function shared(term) return term.role == "loss" and #term.b > 1 end

folds.shared = shared

---The fold of each row of each loss. A count deals the rows by a fixed permutation, which no order of theirs can alias.
---@param model Model
---@param given integer|Array a count, or a label for each of the rows as they were written
---@return table<integer, Array>, integer count
function folds.deal(model, given)
  local rows, by_term = 0, {}
  for _, term in ipairs(model.terms) do
    if shared(term) then rows = rows + #term.b end
  end
  local labels
  if type(given) == "number" then
    if rows < given then
      check.fail(
        "%s: cross-validation in %d folds needs at least that many rows, and there are %d",
        model.who,
        given,
        rows
      )
    end
    local turns = arrays.sampler():permutation(rows) - 1
    labels = turns - given * arrays.floor(turns / given) + 1
  else
    labels = arrays.distinct(folds.labels_in_use(model, given --[[@as Array]]))
    if labels:max() < 2 then check.fail("%s: cross-validation needs two folds, and the labels give one", model.who) end
  end
  local skip, by_length = 0, {}
  for k, term in ipairs(model.terms) do
    if shared(term) then
      -- Losses of one length may be of the same rows, which must then be held out together.
      by_term[k] = type(given) == "number" and by_length[#term.b] or arrays.rows(labels, skip, #term.b)
      by_length[#term.b] = #term.b >= LEAST_ALIGNED * labels:max() and by_term[k] or nil
      skip = skip + #term.b
    end
  end
  return by_term, math.tointeger(labels:max()) --[[@as integer]]
end

---@param model Model
---@param dealt table<integer, Array> by loss, each row's fold
---@param fold integer
---@param as_written? boolean whether correlated rows are held out, and not the independent ones made of them
---@return Fold
function folds.without(model, dealt, fold, as_written)
  local held = {}
  local rest = model:edited(function(term, k)
    if not dealt[k] then return term end
    local rows = arrays.where(dealt[k], fold - 1, fold)
    term = as_written and term.raw or term
    held[k] = term:take(rows)
    return term:take(arrays.others(rows, #term.b)):whitened()
  end)
  return { model = rest, held = held }
end

---The labels of the rows that the model has.
---@param model Model
---@param given Array one for each row of the losses as they were written, deleted ones too
---@return Array
function folds.labels_in_use(model, given)
  local list, written = {}, 0
  for _, term in ipairs(model.terms) do
    local own = {}
    for i, member in ipairs(shared(term) and term.members or {}) do
      own[i] = written + (member.kept or arrays.range(1, member.count))
      written = written + member.written
    end
    if own[1] then list[#list + 1] = term.origin and arrays.stack(own):take(term.origin) or arrays.stack(own) end
  end
  if #given ~= written then
    check.fail("%s: folds has %d labels, and the data have %d rows", model.who, #given, written)
  end
  return given:take(arrays.stack(list))
end

---The folds of a search, which are kept.
---@param model Model
---@param given integer|Array
---@return (fun(fold: integer): Fold), integer count
function folds.of(model, given)
  local known = model:keep(given, function()
    local dealt, count = folds.deal(model, given)
    return { dealt = dealt, count = count, made = {} }
  end)
  ---@param fold integer
  ---@return Fold
  local function made(fold)
    known.made[fold] = known.made[fold] or folds.without(model, known.dealt, fold)
    return known.made[fold]
  end
  return made, known.count
end

return folds
