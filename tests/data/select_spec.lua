-- Choosing, sorting, grouping, splitting and stacking rows.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises = support.near, support.raises

local NAN = 0 / 0
local function joined(list) return table.concat(list, ",") end

describe("the rows of a table", function()
  local d
  before_each(
    function()
      d = data.table {
        { "site", { "b", "a", "", "é", "a", "B" } },
        { "dose", { 3, 1, 2, NAN, 0, 3 } },
        { "day", data.dates(data.day * data.linspace(0, 5, 6)) },
        { "id", { 1, 2, 3, 4, 5, 6 } },
      }
    end
  )

  it("are sorted in spite of a trailing nil, and not by a list of names", function()
    near(data.sort(d, "dose", nil).id, data.sort(d, "dose").id, 0)
    raises(function() data.sort(d, { "site", "dose" }) end, "one column's name, or a value for each row")
  end)

  it("give columns of text that refuse what they do not use, and say how to pick from them", function()
    for _, name in ipairs { "sort", "argsort", "unique", "missing" } do
      raises(function() d.site[name](d.site, true) end, name .. ": unexpected argument (true)")
    end
    raises(function() d.site:take { 1 } end, "data.rows(column, indices)")
    raises(function() d.site:slice(1, 2) end, "data.rows(column, indices)")
  end)

  it("pass a function, a mask or a list of booleans", function()
    near(data.where(d, function(row) return row.Site == "a" and row[2] > 0 end).id, { 2 }, 0)
    near(data.where(d, function(row) return row.dose end).id, { 1, 2, 3, 6 }, 0)
    near(data.where(d, d.dose).id, { 1, 2, 3, 6 }, 0)
    near(data.where(d, { false, true, false, false, false, true }).id, { 2, 6 }, 0)
    assert.equal("[1970-01-03]", tostring(data.where(d, d.site:missing()).day))
    assert.same(data.names(d), data.names(data.where(d, data.zeros(6))))
    raises(function()
      data.where(d, function(row) return row.dos end)
    end, "'dose'")
    raises(function() data.where(d, d.site == "a") end, "function(row)", "false")
    raises(function() data.where(d, { 1 }) end, "1 values", "6 rows")
  end)

  it("are copies, whose text still says why it is not numbers", function()
    local part = data.rows(d, { 2, 2, 1 })
    part.id[1], part.site[1] = 9, "z"
    assert.same({ 2, "a", "z,a,b" }, { d.id[2], d.site[2], joined(part.site) })
    raises(function() return 1 + part.site end, "'site'", '"z"')
    local read = helpers.read "x,y\n1,2\n2,low\n3,4\n"
    raises(function() return data.rows(read, { 1, 3 }).y:sum() end, "in the file", "`missing`")
    raises(function() data.rows(d, { 1, 7 }) end, "7, at position 2", "6 rows")
    raises(function() data.rows(d, d.id:above(3)) end, "data.where")
  end)

  it("sort by text, by several keys and downwards", function()
    assert.equal("B,a,a,b,é,", joined(data.sort(d, "site").site))
    near(data.sort(d, "site", "dose").id, { 6, 5, 2, 1, 4, 3 }, 0)
    near(data.sort(d, -d.dose).id, { 1, 6, 3, 2, 5, 4 }, 0)
    assert.same({ "B,a,b,é,", "B,a,a,b,é," }, { joined(d.site:unique()), joined(d.site:sort()) })
    raises(function() data.sort(d) end, "column's name")
  end)

  it("sort as a comparison of their keys does", function()
    local rng, words = data.random(1), {}
    local a, b = rng:integers(3000, 40), rng:integers(3000, 5)
    for i = 1, #a do
      words[i] = ("w"):rep(a[i] % 3 * 30) .. a[i]
    end
    local e = data.sort(data.table { { "w", words }, { "b", b }, { "i", data.linspace(1, #a, #a) } }, "b", "w")
    for k = 2, #e do
      local by_word = e.w[k - 1] < e.w[k] or e.w[k - 1] == e.w[k] and e.i[k - 1] < e.i[k]
      assert(e.b[k - 1] < e.b[k] or e.b[k - 1] == e.b[k] and by_word, k)
      assert(e.w[k] == words[e.i[k]])
    end
  end)

  it("form groups in order, with the missing last, whatever the loop does to the table", function()
    local seen = {}
    for dose, part in data.groups(d, "dose") do
      seen[#seen + 1] = (dose == dose and ("%d"):format(dose) or "?") .. ":" .. joined(part.site)
      d[1] = #data.names(d) == 1 and d[1] or nil
    end
    assert.same({ "0:a", "1:a", "2:", "3:b,B", "?:é" }, seen)
    assert.is_nil(data.groups(data.rows(d, {}), 1)())
  end)

  it("split at random, each row as likely as any other", function()
    local rng, chosen = data.random(2), data.zeros(6)
    for _ = 1, 600 do
      local a, b = data.split(d, 0.3, rng)
      near(data.stack({ a, b }).id:sort(), d.id, 0)
      assert(#a == 2 and a.id[1] < a.id[2])
      chosen[a.id[1]], chosen[a.id[2]] = chosen[a.id[1]] + 1, chosen[a.id[2]] + 1
    end
    near(chosen, 200 * data.ones(6), 46) -- four standard errors
    raises(function() data.split(d, 80, rng) end, "0 to 1")
    raises(function() data.split(d, 0.5) end, "data.random(1)")
  end)

  it("stack by name, and keep their kinds", function()
    local e = data.table { { "ID", { 7 } }, { "day", { NAN } }, { "dose", { 4 } }, { "site", { NAN } } }
    local whole = data.stack { e, data.rows(d, {}), d }
    assert.same({ 7, ",b,a,,é,a,B" }, { #whole, joined(whole.site) })
    assert.equal("[NaN, 1970-01-01]", tostring(whole.day:slice(1, 2)))
    e.site = { 5 }
    raises(function() data.stack { d, e } end, "'site'", "text in entry 1", "numbers in entry 2")
    e.site = nil
    raises(function() data.stack { d, e } end, "entry 2 has no column 'site'")
    raises(function() data.stack { e, d } end, "entry 1 has no column 'site'")
    raises(function() data.stack { d, d.id } end, "entry 2")
    raises(function() data.stack(d) end, "data.stack{ d, e }")
  end)

  it("lose a column that is set to nil, also within a loop over them", function()
    for name in pairs(d) do
      if name ~= "id" then d[name] = nil end
    end
    assert.same({ "id" }, data.names(d))
    raises(function() d.idd = nil end, "'id'")
  end)

  it("are not taken by methods, and the message says what to write", function()
    d.Make = d.id
    raises(function() d:take { 1 } end, "data.rows(d, indices)")
    raises(function() d:mean() end, "d.name:mean")
    raises(function() d.one = 1 end, "data.ones(#d)")
  end)
end)

describe("the rows of a matrix, a vector or a list", function()
  it("are chosen, sorted and stacked likewise", function()
    local A = data.matrix { { 3, 1 }, { 1, 2 }, { 2, 3 } }
    near(data.where(A, function(row) return row[1] < row[2] end), { { 1, 2 }, { 2, 3 } }, 0)
    near(data.sort(A, 1):col(2), { 2, 3, 1 }, 0)
    near(data.where(A:col(1), function(x) return x > 1 end), { 3, 2 }, 0)
    assert.same({ "bb" }, data.where({ "a", "bb" }, function(word) return #word > 1 end))
    near(data.stack { A, { { 7, 8 } } }, { { 3, 1 }, { 1, 2 }, { 2, 3 }, { 7, 8 } }, 0)
    near(data.stack { { 1 }, {}, data.ones(2) }, { 1, 1, 1 }, 0)
    assert.same({ "a", "b" }, data.stack { { "a" }, { "b" } })
    raises(function() data.stack { A, { 1 } } end, "1 columns", "has 2")
    raises(function() data.sort(A, "x") end, "only a table")
  end)
end)
