-- The prompt: reads an entry of one or more lines, runs it and prints its values, until the input ends.
local Scope = require "interp.prompt.scope"
local atomic = require "data.atomic"
local complete = require "interp.prompt.complete"
local display = require "interp.prompt.display"
local explain = require "help.explain"
local note = require "base.note"
local spelling = require "help.spelling"

---What interp/host/editor.c provides.
---@class Editor
---@field open fun(history_file?: string)
---@field edit fun(sign: string, complete: function): string?, boolean a line, or nil and whether Ctrl-C was the cause
---@field remember fun(entry: string)
---@field save_history fun(entry: string, old_file: string, new_file: string): boolean?, string?
---@field is_history fun(path: string): boolean
---@field glob fun(pattern: string): string[]

---@class Input
---@field read fun(sign: string, earlier: string): string?, boolean? nil at the end, and with it true for Ctrl-C
---@field remember fun(entry: string)

---@param editor Editor
---@return string?
local function history_file(editor)
  local home = os.getenv "HOME"
  local path = os.getenv "BATTEN_HISTORY" or home and home .. "/.batten_history"
  if not path or path == "" then return nil end
  if editor.is_history(path) then return path end
  note(("%s is no history file, so it is left alone and no history is kept"):format(path))
end

---A history that cannot be saved, as on a full disk, keeps its old entries and does not stop the prompt.
---@param editor Editor
---@param entry string
---@param path? string
local function remember(editor, entry, path)
  editor.remember(entry)
  if not (path and editor.is_history(path)) then return end
  pcall(atomic, path, function(temporary) return editor.save_history(entry, path, temporary) end)
end

---@param host Host
---@param scope Scope
---@return Input
local function edited_input(host, scope)
  local library = host.core:gsub("core%.so$", "editor.so")
  local editor = assert(package.loadlib(library, "bt_open_editor"))() --[[@as Editor]]
  local path = history_file(editor)
  editor.open(path)
  return {
    read = function(sign, earlier)
      local line, cancelled = editor.edit(
        sign,
        function(text, width) return complete(earlier .. text, width, scope, editor) end
      )
      return line and (line:gsub("\r?\n$", "")), cancelled
    end,
    remember = function(entry) remember(editor, entry, path) end,
  }
end

---@return Input
local function piped_input()
  return {
    read = function(sign)
      io.stdout:write(sign):flush()
      local line = io.stdin:read "l"
      if not line then io.stdout:write "\n" end
      return line
    end,
    remember = function() end,
  }
end

---Reads lines until they compile or cannot. Ctrl-C gives an empty entry, and the end of the input none.
---@param input Input
---@return string? entry
local function read_entry(input)
  local text, cancelled = input.read("> ", "")
  while text and Scope.unfinished(text) do
    local more
    more, cancelled = input.read(">> ", text .. "\n")
    if not more then break end
    text = text .. "\n" .. more
  end
  if text and text:find "%S" then input.remember(text) end
  return cancelled and "" or text
end

---@param entry string
---@param scope Scope
local function run(entry, scope)
  local chunk, problem = scope:compile(entry)
  if not chunk then error(problem, 0) end
  spelling.forget()
  local values, name = table.pack(chunk()), entry:match "^%s*([%a_][%w_]*)%s*$"
  if values.n > 0 then print(display(values)) end
  if name and values.n == 1 and values[1] == nil and name ~= "nil" and not scope.cells[name] then
    local near = spelling.nearest(name, scope:names())
    local advice = (name == "exit" or name == "quit") and "Ctrl-D leaves"
      or near and ("did you mean '%s'?"):format(near)
    if advice then note(("'%s' is not defined; %s"):format(name, advice)) end
  end
end

---@param host Host
return function(host)
  local scope = Scope.new()
  local input = host.on_terminal and edited_input(host, scope) or piped_input()
  local function step()
    local entry = read_entry(input)
    if entry then run(entry, scope) end
    return not entry
  end
  host.be_patient()
  repeat
    local outcome, result = host.call(step, function(value) return explain(value, scope:names()) end)
    io.stdout:flush()
    if outcome ~= "ok" then io.stderr:write(outcome == "error" and result or "\ninterrupted", "\n") end
  until outcome == "ok" and result
end
