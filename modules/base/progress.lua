-- What a long job is doing, as one line on standard error: only on a terminal, and only after the first second.
--
--   local task <close> = progress.start "sweep"               [0:07] sweep 12 of 100: step 9, gap 3e-05
--   for i = 1, n do task:advance(i, n) ... end
--
-- Tasks nest. The loops inside one call `count` or `detail`, and need not know which task they serve.
local progress = {}

---False where nothing is shown. It starts a timer, so it is loaded only by the first task.
---@type any
local ticker = nil

---@class Task
---@field label string
---@field total? integer
---@field done integer
---@field counted? string what `count` counts
---@field count integer
---@field detail? string
local Task = require "base.class"()

---@type Task[] outermost first
local tasks = {}

local function redraw()
  local parts = {}
  for _, task in ipairs(tasks) do
    parts[#parts + 1] = task.total and ("%s %d of %d"):format(task.label, task.done, task.total) or task.label
    parts[#parts + 1] = task.counted and ("%s %d"):format(task.counted, task.count)
    parts[#parts + 1] = task.detail
  end
  ticker.set(tasks[1] and (table.concat(parts, ": "):gsub("%c", " ")))
end

---Records which of how many pieces the task has reached.
---@param done integer
---@param total integer
function Task:advance(done, total)
  if not ticker then return end
  self.done, self.total, self.counted, self.detail = done, total, nil, nil
  redraw()
end

function Task:__close()
  for depth = #tasks, 1, -1 do
    if tasks[depth] == self then
      table.remove(tasks, depth)
      redraw()
    end
  end
end

---Starts a task, which must be held in a <close> variable.
---@param label string
---@return Task
function progress.start(label)
  if ticker == nil then ticker = require "base.ticker" end
  if not ticker then return setmetatable({}, Task) end
  local task = setmetatable({ label = label, done = 0, count = 0 }, Task)
  tasks[#tasks + 1] = task
  redraw()
  return task
end

---Counts one more round of a search whose length is not known.
---@param what string
function progress.count(what)
  local task = tasks[#tasks]
  if not task then return end
  task.count, task.counted, task.detail = task.counted == what and task.count + 1 or 1, what, nil
  redraw()
end

---Says where the innermost loop stands.
---@param format string
---@param ... any
function progress.detail(format, ...)
  local task = tasks[#tasks]
  if not task then return end
  task.detail = format:format(...)
  redraw()
end

---Shows nothing from now on, where the terminal belongs to another process or to a host.
function progress.silence() ticker = false end

---Clears the line, to make way for other output.
function progress.erase()
  if ticker then ticker.erase() end
end

return progress
