-- Batten on a shared machine: its limits, its settings, and what it leaves to its host.
local support = require "tests.support"
local native = require "batten.internal" "base.native"
local quote = support.quote

local PROGRAM = quote(support.batten)
local LUA = ("%s -e 'package.cpath = %q'"):format(os.getenv "STOCK_LUA" or "lua5.4", support.batten .. ".so")
local STOCK = LUA .. [[ -e 'for name, value in pairs(require "batten") do _G[name] = value end']]

-- Runs the code, which must not hang, in a host after the shell's words -> stdout, stderr, status.
local function run(before, host, code)
  return support.shell(("%s timeout 100 %s -e %s"):format(before, host, quote(code)))
end

local function output(...)
  local out, errors, status = run(...)
  assert.equal(0, status, errors)
  return out
end

-- Each of its steps is large enough for the BLAS to share out.
local FIT = [[local X = data.random(1):uniform(600, 2)
  local A = X * X:t() + data.random(2):normal(600, 600)
  assert((A * A):solve(X))
  io.write(("%.2f"):format(fit(X, X:col(1) + X:col(2) ^ 2)(0.5, 0.5)))]]

describe("the BLAS", function()
  local SETTINGS = { "OMP_DYNAMIC=true", "OMP_THREAD_LIMIT=1", "OMP_THREAD_LIMIT=2", "OMP_MAX_ACTIVE_LEVELS=0" }
  for _, setting in ipairs(SETTINGS) do
    it("gets its whole team under " .. setting, function()
      for _, host in ipairs { PROGRAM, STOCK } do
        assert.equal("0.75", output("GOMP_SPINCOUNT=1 OMP_NUM_THREADS=3 " .. setting, host, FIT))
      end
    end)
  end

  it("is not asked for a working space that its integers cannot count", function()
    -- dgesdd takes 3 k^2 + 7 k for a square matrix, which passes 2^31 at 26,754, and 4 k^2 + 7 k for an oblong one.
    local fits = require "batten.internal"("linalg.algebra").svd_fits
    assert.same({ true, false, false }, { fits(26700, 26700), fits(26754, 26754), fits(40000, 40000) })
    assert.same({ true, false, false }, { fits(23100, 46400), fits(23170, 46400), fits(46400, 23170) })
    assert.is_true(fits(1e8, 3))
  end)
end)

-- AddressSanitizer maps terabytes.
local with_ulimit = os.getenv "ASAN_OPTIONS" and function() end or describe

with_ulimit("a limit on the address space", function()
  for _, limit in ipairs { "ulimit -v 1000000;", "ulimit -d 1000000;" } do
    it("means fewer threads, after " .. limit, function()
      assert.equal("0.75", output(limit .. " OMP_NUM_THREADS=16", PROGRAM, FIT))
      local out, errors = run(limit, PROGRAM .. " --threads 8", FIT)
      assert.equal("0.75", out)
      assert.matches("only 1 of the 8 threads", errors)
    end)
  end

  it("leaves the BLAS its buffers when the data take all the rest", function()
    local code = [[local A, held = data.ones(300, 300), {}
      while pcall(function() held[#held + 1] = data.zeros(2e6) end) do end
      held[1], held[2] = nil, nil
      collectgarbage()
      io.write(math.floor((A * A):max()))]]
    assert.equal("300", output("ulimit -v 1500000;", PROGRAM, code))
    assert.equal("300", output("ulimit -v 1500000; OMP_NUM_THREADS=2", STOCK, code))
  end)

  it("is refused where it is too low", function()
    assert.matches("needs at least", select(2, run("ulimit -v 150000;", PROGRAM, "")))
    assert.matches("no room", select(2, run("ulimit -v 300000; OMP_NUM_THREADS=1", STOCK, "")))
  end)
end)

describe("the limits of control groups", function()
  local function quota(groups, files)
    return support.temporary_folder(function(root)
      files["../../../proc/self/cgroup"] = groups
      for name, text in pairs(files) do
        local path = root .. "/sys/fs/cgroup/" .. name
        support.shell("mkdir -p " .. quote(path:match "(.*)/"))
        support.write_file(path, text .. "\n")
      end
      return { native.quota(root) }
    end)
  end

  it("are the least on the way up, in version 2", function()
    assert.same({ 2e9, 1.5 }, quota("0::/slurm/job 7/step", {
      ["slurm/memory.max"] = "9000000000",
      ["slurm/job 7/memory.max"] = "2000000000",
      ["slurm/job 7/step/memory.max"] = "max",
      ["slurm/other/memory.max"] = "1000",
      ["slurm/cpu.max"] = "75000 50000",
      ["slurm/job 7/cpu.max"] = "max 100000",
    }))
  end)

  it("come from each controller's own group, in version 1", function()
    assert.same({ 3e9, 2 }, quota("5:cpuset:/a\n4:memory:/a/b\n3:cpu,cpuacct:/c\n1:name=systemd:/\n0::/", {
      ["memory/memory.limit_in_bytes"] = "9223372036854771712",
      ["memory/a/b/memory.limit_in_bytes"] = "3000000000",
      ["cpu/cpu.cfs_quota_us"] = "-1",
      ["cpu/cpu.cfs_period_us"] = "100000",
      ["cpu/c/cpu.cfs_quota_us"] = "200000",
      ["cpu/c/cpu.cfs_period_us"] = "100000",
    }))
  end)

  it("are at the top in a container, and otherwise there are none", function()
    assert.same({ 5e8, math.huge }, quota("4:memory:/docker/abc", { ["memory/memory.limit_in_bytes"] = "500000000" }))
    assert.same({ 5e8, math.huge }, quota("0::/", { ["memory.max"] = "500000000" }))
    assert.same({ math.huge, math.huge }, quota("nonsense", {}))
  end)
end)

describe("the process's settings", function()
  local CLEAN = "env -u GOMP_SPINCOUNT -u KMP_BLOCKTIME -u OMP_WAIT_POLICY -u OMP_NUM_THREADS "

  it("make the program's idle threads spin briefly, unless the user says otherwise", function()
    local function spins(setting)
      local _, settings = run(CLEAN .. "OMP_DISPLAY_ENV=verbose " .. setting, PROGRAM, "")
      return settings:match "GOMP_SPINCOUNT = '(%d+)'"
    end
    assert.same({ "2000", "77", "0" }, { spins "", spins "GOMP_SPINCOUNT=77", spins "OMP_WAIT_POLICY=passive" })
  end)

  it("reach neither a script nor its children", function()
    local code = [[io.write(tostring(os.getenv "GOMP_SPINCOUNT"), " ",
      io.popen("env | grep -E '^[GK]?O?MP_'"):read "a")]]
    for _, host in ipairs { PROGRAM, STOCK } do
      assert.equal("nil ", output(CLEAN, host, code))
      assert.equal("nil OMP_NUM_THREADS=2,1\n", output(CLEAN .. "OMP_NUM_THREADS=2,1", host, code))
    end
  end)

  it("are not the module's to change", function()
    local code = [[collectgarbage "generational" require "batten" io.write(collectgarbage "incremental")]]
    assert.equal("generational", output("", LUA, code))
    local calls = support.shell("nm --dynamic --undefined-only " .. quote(support.batten .. ".so"))
    assert.matches(" malloc", calls)
    for _, name in ipairs { "mallopt", "setenv", "putenv", "setlocale", "signal", "sigaction" } do
      assert.is_nil(calls:find(" " .. name .. "%f[%W]"), name)
    end
  end)
end)

describe("a plot", function()
  local function drawn(before, host, prelude)
    return support.with_file("svg", "old", function(path)
      local code = "%s plot { plot.line({ 0.5, 1.5, 2 }, { 0.25, 0.1, 0.3 }), width = 333, file = %q }"
      local _, errors = run(before, host, code:format(prelude or "", path))
      return support.read_file(path), errors
    end)
  end
  local plain = drawn("", PROGRAM)

  it("ignores GNUTERM, and needs no exit status", function()
    assert.matches("</svg>%s*$", plain)
    assert.equal(plain, (drawn("GNUTERM=qt", PROGRAM)))
    for _, host in ipairs { PROGRAM, STOCK } do
      assert.equal(plain, (drawn("", "env --ignore-signal=CHLD " .. host)))
    end
  end)

  it("is the same where numbers have a decimal comma, which the script keeps", function()
    support.temporary_folder(function(folder)
      support.shell(("localedef -i de_DE -f ISO-8859-1 %s/de"):format(quote(folder)))
      local prelude = [[assert(os.setlocale "") local _ <close> = setmetatable({}, {
        __close = function() io.stderr:write(tostring(0.5)) end })]]
      assert.same({ plain, "0,5" }, { drawn("LC_ALL=de LOCPATH=" .. quote(folder), PROGRAM, prelude) })
    end)
  end)

  it("that cannot be written whole leaves the old one", function()
    for blocks = 2, #plain // 512, 3 do
      local figure, errors = drawn(("ulimit -f %d;"):format(blocks), PROGRAM)
      assert.equal("old", figure)
      assert.matches("File too large", errors)
    end
  end)
end)
