local WORDS = { "ok", "late", "lost", "returned", "held at customs", "damaged, repacked" }

local function labels(codes, name)
  local list = {}
  for i, code in ipairs(codes) do
    list[i] = name(math.floor(code))
  end
  return list
end

return {
  job = "read a CSV file of n rows: a time, a date, three numbers, and texts of 6, 2,000 and n / 10 kinds",
  sizes = { 1000000 },
  make = function(rng, n)
    local seconds = 1.6e9 + rng:integers(n, 60):cumsum()
    local columns = {
      { "time", labels(seconds, function(t) return os.date("!%Y-%m-%dT%H:%M:%SZ", t) end) },
      { "due", labels(seconds + rng:integers(n, 1e6), function(t) return os.date("!%Y-%m-%d", t) end) },
      { "depot", labels(rng:integers(n, 2000), function(k) return "Depot " .. k end) },
      { "customer", labels(rng:integers(n, n // 10), function(k) return ("C%08x"):format(k * 40503) end) },
      { "status", labels(rng:integers(n, #WORDS), function(k) return WORDS[k] end) },
      { "count", rng:integers(n, 500) },
      { "price", round(1e4 * exp(rng:normal(n))) / 100 },
      { "weight", round(1e6 * rng:uniform(n)) / 1e4 },
    }
    local answers = { seconds:mean() - 1.6e9, columns[7][2]:mean(), #table.concat(columns[5][2]) / n }
    return { table = data.table(columns) }, data.vector(answers)
  end,
  peer = { name = "data.table", script = "peer.R", packages = { "r-data.table" } },
  goal = 1,
  tolerance = 1e-4, -- the mean of times near 1.6e9, summed in another order
}
