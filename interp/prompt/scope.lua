-- Locals that last from one entry to the next. Each is kept as an upvalue of a small closure, and a later entry's
-- upvalue of that name is joined to it, so every closure over the variable shares it as it would in one script.
local check = require "base.check"

---@class Scope
---@field cells table<string, function> by name, a closure whose first upvalue is the variable
local Scope = require "base.class"()

local SOURCE, WORD = "=stdin", "%f[%w_][%a_][%w_]*"

---@return Scope
function Scope.new() return setmetatable({ cells = {} }, Scope) end

---@param text string
---@return boolean
local function compiles(text) return load(text, SOURCE, "t") ~= nil end

---Whether the text is neither an expression nor statements, and more lines could make it one.
---@param text string
---@return boolean
function Scope.unfinished(text)
  local _, as_expression = load("return " .. text, SOURCE, "t")
  local _, as_statements = load(text, SOURCE, "t")
  if not (as_expression and as_statements) then return false end
  return as_expression:find "<eof>$" ~= nil or as_statements:find "<eof>$" ~= nil
end

---The words of a text that could name a variable.
---@param text string
---@return string[]
local function names_in(text)
  local seen = {}
  for word in text:gmatch(WORD) do
    seen[word] = true
  end
  local names = {}
  for _, word in ipairs(check.sorted_keys(seen)) do
    names[#names + 1] = word ~= "_ENV" and compiles("local " .. word) and word or nil
  end
  return names
end

---A statement that offers the scope each of these names. The compiler knows which of them are locals.
---@param names string[]
---@return string
local function offer(names)
  local fields = {}
  for i, name in ipairs(names) do
    fields[i] = ("%s = function() return %s end"):format(name, name)
  end
  return ("; _KEEP { %s }; "):format(table.concat(fields, ", "))
end

---Puts an offer after each outermost `local` statement, so that an error or Ctrl-C later in the entry loses nothing.
---A statement ends where the text before and the text after each compile, outside a comment.
---@param text string
---@return string
local function with_offers(text)
  local pieces, from, declares = {}, 1, false
  for place, word in (text .. "\nend"):gmatch("()(" .. WORD .. ")") do
    local at = place --[[@as integer]]
    local before = declares and text:sub(from, at - 1) .. (at > #text and "\n" or "")
    if before and compiles(before .. ";;") and not compiles(before .. " ?") and compiles(text:sub(at)) then
      pieces[#pieces + 1], from, declares = before .. offer(names_in(before)), at, false
    end
    declares = declares or word == "local"
  end
  return table.concat(pieces) .. text:sub(from)
end

---@param getters table<string, function>
function Scope:keep(getters)
  for name, getter in pairs(getters) do
    local upvalue = debug.getupvalue(getter, 1)
    if upvalue == name then
      self.cells[name] = getter
    elseif not upvalue then -- a constant, which the compiler has folded
      local value = getter()
      self.cells[name] = function() return value end
    end
  end
end

---Compiles an entry as an expression if it is one, else as statements.
---@param text string
---@return function? chunk
---@return string? problem
function Scope:compile(text)
  local body = "return " .. text
  if not compiles(body) then
    local statements, problem = load(text, SOURCE, "t")
    if not statements then return nil, problem end
    body = with_offers(text)
  end
  local known = { "_KEEP" }
  for _, name in ipairs(names_in(text)) do
    known[#known + 1] = self.cells[name] and name or nil
  end
  local make, problem =
    load(("local %s = ...; return function(...) %s\nend"):format(table.concat(known, ", "), body), SOURCE, "t")
  if not make then return nil, problem end
  local chunk = make(function(getters) self:keep(getters) end)
  for index = 1, debug.getinfo(chunk, "u").nups do
    local cell = self.cells[debug.getupvalue(chunk, index)]
    if cell then debug.upvaluejoin(chunk, index, cell, 1) end
  end
  return chunk
end

---@param name string
---@return any
function Scope:value(name)
  if self.cells[name] then return self.cells[name]() end
  return rawget(_G, name)
end

---The locals, then the globals.
---@return string[]
function Scope:names()
  local names, globals = check.sorted_keys(self.cells), check.sorted_keys(_G)
  return table.move(globals, 1, #globals, #names + 1, names)
end

return Scope
