-- Columns of text: lists of strings that can be sorted, and that say why they are not numbers.
local check = require "base.check"
local native = require "data.native"

local texts = {}

---@alias Reason fun(texts: string[]): string

---@type table<string[], Reason>
local reasons = setmetatable({}, { __mode = "k" })

---@param list string[]
---@return string
local function explain(list) return reasons[list](list) end

---@param list string[]
local function refuse(list) check.fail("%s", explain(list)) end

---@param left any
---@param right any
local function refuse_either(left, right) refuse(reasons[left] and left or right) end

local methods, meta = {}, { __array = refuse, __reason = explain }

for event in ("add sub mul div pow unm"):gmatch "%a+" do
  meta["__" .. event] = refuse_either
end

local function refuse_picking() check.fail "to pick from a column of text, write data.rows(column, indices)" end

function meta.__index(_, key)
  if key == "take" or key == "slice" then return refuse_picking end
  return methods[key] or native.methods[key] and refuse
end

---Makes a list of strings into a column that raises, with the reason, wherever numbers are wanted of it.
---@param list string[]
---@param reason? Reason without one, it stays a plain list
---@return string[]
function texts.column(list, reason)
  reasons[list] = reason
  return reason and setmetatable(list, meta) or list
end

---@param list any
---@return Reason?
function texts.reason(list) return reasons[list] end

---The elements of any list at valid indices. A column stays one.
---@param list any[]
---@param indices Array
---@return any[]
function texts.take(list, indices) return texts.column(native.take_list(list, indices), reasons[list]) end

---@param list string[]
---@return Array
function methods.argsort(list) return native.ranks(list):argsort() end

---@param list string[]
---@return string[]
function methods.sort(list) return texts.take(list, methods.argsort(list)) end

---@param list string[]
---@return Array
function methods.missing(list) return native.ranks(list):missing() end

---@param list string[]
---@return string[]
function methods.unique(list)
  local ranks = native.ranks(list)
  local order = ranks:argsort()
  return texts.take(list, order:take(native.run_ends(ranks:take(order))))
end

for name, method in pairs(methods) do
  methods[name] = function(list, ...)
    check.no_more(name, "on a column of text it takes none", ...)
    return method(list)
  end
end

return texts
