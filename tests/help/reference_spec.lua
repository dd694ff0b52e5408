-- The reference is complete and true, and the files made from it are current.
local internal = require "batten.internal"
local lfs = require "lfs"
local support = require "tests.support"

local api, check, entries = require "batten", internal "base.check", internal "help.entries"

local NUMBER = "%-?%d+%.?%d*e?[-+]?%d*"

-- The text must be the same. A number must be right to the digits shown, and a whole one to within 1e-6.
local function assert_shows(expected, actual)
  local function words(text) return (text:gsub(NUMBER, "#"):gsub("%s+", " ")) end
  assert.equal(words(expected), words(actual), actual)
  local numbers = actual:gmatch(NUMBER)
  for number in expected:gmatch(NUMBER) do
    local decimals = number:match "%.(%d+)"
    support.near(tonumber(numbers()), tonumber(number), decimals and 0.5 * 10 ^ -#decimals or 1e-6)
  end
end

-- Runs an example in an empty folder -> what each line printed, and the options that each function accepted.
local function run(entry)
  local printed, accepted, options = {}, {}, check.options
  local function capture(...)
    local texts = table.pack(...)
    for i = 1, texts.n do
      texts[i] = tostring(texts[i])
    end
    printed[debug.getinfo(2, "l").currentline] = table.concat(texts, " ")
  end
  local function help(...) return internal "help.terminal"(...) end
  local environment = setmetatable({ print = capture, help = help }, { __index = _G })
  local chunk = assert(load(table.concat(entry.example, "\n"), "=" .. entry.name, "t", environment))
  function check.options(who, given, known, positional)
    local inner_solve = positional and #entry.options == 0
    accepted[who] = accepted[who] or not inner_solve and known
    return options(who, given, known, positional)
  end
  local ok, problem = support.temporary_folder(function(folder)
    assert(lfs.chdir(folder))
    return pcall(internal("plot.output").collecting, function() end, chunk)
  end)
  check.options = options
  assert(lfs.chdir(support.root))
  assert(ok, problem)
  return printed, accepted
end

local function sorted(list, field)
  local set = {}
  for _, item in ipairs(list) do
    set[field and item[field] or item] = true
  end
  return check.sorted_keys(set)
end

describe("the reference", function()
  for _, entry in ipairs(entries.list) do
    if entry.kind ~= "namespace" then
      it("is right about " .. entry.name, function()
        assert.is_true(#entry.text > 0 and #entry.example > 0, "an entry needs text and an example")
        assert.truthy(entry.kind == "class" or table.concat(entry.example):find(entry.key, 1, true))
        local printed, accepted = run(entry)
        for number, line in ipairs(entry.example) do
          local expected = line:match "%-%-> (.*)"
          if expected then assert_shows(expected, printed[number]) end
        end
        local who = entry.kind == "method" and entry.key or entry.name
        assert.same(sorted(accepted[who] or {}), sorted(entry.options, "name"))
      end)
    end
  end

  it("has every global and every name in a namespace, and no other", function()
    local public, listed = {}, {}
    for name, value in pairs(api) do
      public[name] = true
      for key in pairs(type(value) == "table" and value or {}) do
        public[name .. "." .. key] = true
      end
    end
    for _, entry in ipairs(entries.list) do
      listed[entry.name] = (entry.owner or entry).kind ~= "class" or nil
    end
    for name in pairs(public) do
      assert(listed[name], name .. " needs an entry in modules/help/pages/")
    end
    for name in pairs(listed) do
      assert(public[name], name .. " has an entry, and does not exist")
    end
  end)

  it("has every method and field, and no other", function()
    local function refused(value)
      local names = {}
      for name in support.raises(function() return value.zzzzzz end):match("known: (.*)"):gmatch "[%w_]+" do
        names[#names + 1] = name
      end
      return names
    end
    local function keys(methods, ...)
      local names = { ... }
      for name in pairs(methods) do
        names[#names + 1] = not name:find "^__" and name or nil
      end
      return names
    end
    local g, s = interpolate({ 1, 2, 3 }, { 1, 2, 4 })
    for class, names in pairs {
      Array = keys(internal("data.native").methods, "rows", "cols"),
      Random = keys(getmetatable(data.random(1)).__index),
      Unknown = keys(getmetatable(space.spline())),
      Expression = refused(variable()),
      Solution = refused(s),
      Fitted = refused(g),
    } do
      assert.same(sorted(names), sorted(entries.named[class].members, "key"))
    end
  end)

  for path, module in pairs { ["docs/reference.md"] = "help.markdown", ["editor/batten.lua"] = "help.definitions" } do
    it(
      "is current in " .. path,
      function() assert(support.read_file(path) == internal(module), "out of date: run `make reference`") end
    )
  end
end)
