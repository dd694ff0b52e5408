-- The prompt: reads a statement or an expression, runs it and prints its values, until the input ends.
local explain = require "interp.explain"

---@param sign string
---@return string?
local function read_line(sign)
  io.stdout:write(sign):flush()
  return io.stdin:read "l"
end

---Compiles text as an expression if it is one, else as statements.
---@param text string
---@return function? chunk
---@return string? problem
---@return boolean? unfinished whether more lines could mend it
local function compile(text)
  local expression, expression_problem = load("return " .. text, "=stdin", "t")
  if expression then return expression end
  local statements, problem = load(text, "=stdin", "t")
  if statements then return statements end
  return nil, problem, (problem .. "\n" .. expression_problem .. "\n"):find "<eof>\n" ~= nil
end

---Reads lines until they compile or cannot. Returns nothing at the end of the input.
---@return function? chunk
---@return string? problem
local function read_chunk()
  local text = read_line "> "
  while text do
    local chunk, problem, unfinished = compile(text)
    local more = unfinished and read_line ">> "
    if not more then return chunk, problem end
    text = text .. "\n" .. more
  end
end

---@param ... any
local function show(...)
  if select("#", ...) > 0 then print(...) end
end

---@return boolean ended
local function step()
  local chunk, problem = read_chunk()
  if problem then error(problem, 0) end
  if chunk then show(chunk()) end
  return not chunk
end

---@param host Host
return function(host)
  repeat
    local outcome, result = host.call(step, explain)
    io.stdout:flush()
    if outcome ~= "ok" then io.stderr:write(outcome == "error" and result or "\ninterrupted", "\n") end
  until outcome == "ok" and result
  io.stdout:write "\n"
end
