-- Times Batten beside its peers and prints a Markdown table. `make bench` starts it, with the names of rows or none.
-- It fails if a side fails or the answers disagree; a missed goal is only marked, since times vary with the load.
local lfs = require "lfs"
local measure = require "tests.bench.measure"
local peers = require "tests.bench.peers"
local support = require "tests.support"

local ROWS = "tests/bench/rows/"
local LINE = "| %-19s | %7s | %8s | %7s | %8s | %-15s | %8s | %10s | %6s | %4s | %10s | %10s | %-7s |"

local function all_names()
  local names = {}
  for name in lfs.dir(ROWS) do
    if lfs.attributes(ROWS .. name .. "/row.lua") then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

local function load_row(name)
  if not lfs.attributes(ROWS .. name .. "/row.lua") then
    error(("there is no row '%s'; the rows are %s"):format(name, table.concat(all_names(), ", ")), 0)
  end
  local row = dofile(ROWS .. name .. "/row.lua")
  row.name, row.folder = name, ROWS .. name
  return row
end

local function dgemm_rate()
  local A = data.random(1):normal(2000, 2000)
  return 2 * 2000 ^ 3 / 1e9 / require("tests.bench.timing").best(function() return A * A end)
end

local gigaflops = dgemm_rate()

local function print_machine(packages)
  local processor = support.read_file "/proc/cpuinfo":match "model name%s*: ([^\n]+)" or "unnamed processor"
  local kilobytes = tonumber(support.read_file "/proc/meminfo":match "MemTotal:%s*(%d+)")
  print(("Machine: %s, %d cores, %.0f GiB"):format(processor, tonumber((support.shell "nproc")), kilobytes / 2 ^ 20))
  print((support.run { "--version" }:gsub("\n$", ""):gsub("\n", "; ")))
  print(("dgemm: %.0f GFLOP/s"):format(gigaflops))
  if not next(packages) then return end
  packages.libopenblas = true
  print("Peers: " .. table.concat(peers.versions(packages), ", "))
end

local function cell(format, value) return value and format:format(value) or "" end

local function print_result(row, n, result)
  local ours, peer = result.ours, result.peer or {}
  local ratio = peer.seconds and peer.seconds / ours.seconds
  local allowed = row.seconds and row.seconds(n) * 150 / gigaflops
  local short = ratio and ratio < row.goal or allowed and (ours.seconds > allowed or ours.megabytes > row.megabytes)
  local verdict = not result.agree and "WRONG" or short and "short" or "ok"
  print(
    LINE:format(
      row.name,
      n,
      cell("%.3g", ours.seconds),
      cell("%.0f", ours.megabytes),
      cell("%.2e", ours.error),
      row.peer and row.peer.name or "",
      cell("%.3g", peer.seconds),
      cell("%.2e", peer.error),
      cell("%.1f", ratio),
      cell("%g", row.goal) .. (row.goal and allowed and ", " or "") .. cell("%.2g s", allowed),
      cell("%.1e", result.difference),
      cell("%.1e", result.excess),
      verdict
    )
  )
end

-- Returns whether the row passed.
local function run_row(row, n)
  local ok, result = pcall(measure, row, n)
  if ok then
    print_result(row, n, result)
  else
    print(LINE:format(row.name, n, "", "", "", "", "", "", "", "", "", "", "FAILED"))
    io.stderr:write(tostring(result), "\n")
  end
  return ok and result.agree
end

local rows, packages = {}, {}
for i, name in ipairs(arg[1] and arg or all_names()) do
  rows[i] = load_row(name)
  local other = rows[i].peer or rows[i].verify
  if other then
    peers.install(other.packages)
    for _, package in ipairs(other.packages) do
      packages[package] = true
    end
  end
end

print_machine(packages)
local header = LINE:format(
  "row",
  "n",
  "seconds",
  "peak MB",
  "error",
  "peer",
  "seconds",
  "its error",
  "ratio",
  "goal",
  "difference",
  "its excess",
  "verdict"
)
print("\n" .. header .. "\n" .. header:gsub("[^|]", "-"))
local passed, size = true, math.tointeger(tonumber(os.getenv "SIZE") or 0)
for _, row in ipairs(rows) do
  for _, n in ipairs(size and size > 0 and { size } or row.sizes) do
    passed = run_row(row, n) and passed
  end
end
print "\nIts excess is the share by which the peer's objective lies above ours.\n"
for _, row in ipairs(rows) do
  print(("- %s: %s"):format(row.name, row.job))
end
os.exit(passed, true)
