-- The files that a study's script reads, through Batten or through Lua, with their hashes.
local check = require "base.check"
local native = require "study.native"
local watch = require "data.watch"

---@class StudyInput
---@field path string relative to the script's folder, unless the script named another place absolutely
---@field role "script"|"module"|"data"
---@field sha256 string or ABSENT
---@field bytes number

local inputs = {}

---In place of the hash of a file that the script looked for and could not read.
inputs.ABSENT = "absent"

---The files that the script opened for reading.
---@type table<file*, true>
inputs.opened = setmetatable({}, { __mode = "k" })

local home = "" -- the script's folder, with its last slash
---@type table<string, { stamp: string?, sha256: string }>
local hashes = {}
---@type table<string, string>, table<string, true>, StudyInput[]
local noted, written, fresh = {}, {}, {}

-- The files that stand in for those that the script would replace. They go when the process ends.
---@type table<string, string>
local stand_ins = setmetatable({}, {
  __gc = function(self)
    for _, path in pairs(self) do
      os.remove(path)
    end
  end,
})

---@param path string
---@return string
local function tidy(path)
  if path:sub(1, #home) == home then path = path:sub(#home + 1) end
  while path:find "^%./" do
    path = path:gsub("^%./+", "")
  end
  return path
end

---A file's hash as it is now. It is computed again only if the file has been touched.
---@param path string
---@return string? sha256 nil for a folder, a pipe or a device
---@return integer bytes
function inputs.hash(path)
  local stamp, bytes = native.stamp(path)
  if stamp == false then return nil, 0 end
  if not hashes[path] or hashes[path].stamp ~= stamp then
    hashes[path] = { stamp = stamp, sha256 = stamp and native.hash(path) or inputs.ABSENT }
  end
  return hashes[path].sha256, bytes or 0
end

---Notes a read. What the script wrote itself is no input, and nor is what the system says about itself.
---@param path any
---@param role "script"|"module"|"data"
---@return any path to read
function inputs.note(path, role)
  if type(path) ~= "string" then return path end
  local name = tidy(path)
  if written[name] or name:find "^/proc/" or name:find "^/sys/" then return stand_ins[name] or path end
  local sha256, bytes = inputs.hash(name)
  if sha256 and noted[name] ~= sha256 then
    noted[name], fresh[#fresh + 1] = sha256, { path = name, role = role, sha256 = sha256, bytes = bytes }
  end
  return path
end

---Notes a write. A file that the script missed and then made is no input either.
---@param path any
---@return any path to write
local function note_write(path)
  if type(path) ~= "string" then return path end
  local name = tidy(path)
  written[name] = true
  for k = #fresh, 1, -1 do
    if fresh[k].path == name and fresh[k].sha256 == inputs.ABSENT then table.remove(fresh, k) end
  end
  return stand_ins[name] or path
end

---@return StudyInput[] those noted since the last call
function inputs.take()
  local taken = fresh
  fresh = {}
  return taken
end

---@param path string
function inputs.fail_changed(path)
  check.fail("%s changed while the study ran; run the study again, and its stale results will be redone", path)
end

-- The script gets copies of these libraries, so that Batten's own files go unnoted.
local function watch_lua()
  local their_io, their_os = native.remember(io), native.remember(os)
  function their_io.open(path, mode)
    if not tostring(mode or "r"):find "^r" then return io.open(note_write(path), mode) end
    local file, why, code = io.open(inputs.note(path, "data"), mode)
    if not file then return nil, why, code end
    inputs.opened[file] = true
    return file
  end
  function their_io.lines(path, ...) return io.lines(inputs.note(path, "data"), ...) end
  function their_io.input(path) return io.input(inputs.note(path, "data")) end
  function their_io.output(path) return io.output(note_write(path)) end
  function their_os.remove(path) return os.remove(note_write(path)) end
  function their_os.rename(from, to) return os.rename(note_write(from), note_write(to)) end
  function their_os.tmpname() return note_write(os.tmpname()) end
  for name, value in pairs {
    io = their_io,
    os = their_os,
    dofile = function(path) return dofile(inputs.note(path, "module")) end,
    loadfile = function(path, ...) return loadfile(inputs.note(path, "module"), ...) end,
  } do
    _G[name] = value
  end
  package.loaded.io, package.loaded.os = their_io, their_os
  for position = 2, #package.searchers do
    local search = package.searchers[position]
    package.searchers[position] = function(name)
      local loader, path = search(name)
      return loader, inputs.note(path, "module")
    end
  end
end

---Starts following the script's files.
---@param folder string the script's, absolute
---@param spare boolean whether data.write and plot must leave the script's own files as they are
function inputs.watch(folder, spare)
  home = folder:gsub("/?$", "/", 1)
  function watch.reading(path) return inputs.note(path, "data") end
  function watch.writing(path)
    local name = tidy(path)
    if spare and not name:find "^/" then stand_ins[name] = stand_ins[name] or os.tmpname() end
    return note_write(path)
  end
  watch_lua()
end

return inputs
