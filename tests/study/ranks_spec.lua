local places = require "tests.study.place"
local with, holds = places.with, places.holds

-- Large enough for a threaded BLAS to split, with an unknown and an auto() that the runs share.
local FITS = [[local f, lambda = space.rbf(kernel.thin_plate()), auto()
  study { trials = 2, cases = { n = { 40, 90, 301 } }, run = function(case, rng)
    count()
    local X = rng:uniform(case.n, 2)
    local y = sin(4 * X:col(1)) - 0.1 * rng:normal(case.n)
    local s = minimize { loss.squared(f(X) - y) + lambda * reg.smoothness(f) }
    return { lambda = s[lambda], middle = s[f](0.5, 0.5), gap = s.gap }
  end }]]
local QUICK = [[study { trials = 7, run = function(case, rng)
  count()
  assert(case.trial > 1 or not flag "fail")
  return { y = rng:normal() }
end }]]

local MPIRUN = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
  .. "mpirun --oversubscribe --mca plm isolated --mca oob_tcp_if_include lo -n 2 $B study s.lua"

describe("the ranks of a study", function()
  it("give the same bits under mpirun as one job and as several", function()
    with(FITS, function(place)
      place:expect(0, "$B study s.lua --jobs 1 --out one && $B --threads 3 study s.lua --out three && rm count")
      holds(select(2, place:expect(0, MPIRUN)), "wrote results.csv")
      assert.equal(6, place:counted())
      place:assert_same_files("one", "three")
      place:assert_same_files("one", "s.out")
    end)
  end)

  it("all finish under mpirun though a run fails, which the next launch tries again", function()
    with(QUICK, function(place)
      holds(select(2, place:expect(1, "touch fail && " .. MPIRUN)), "1 of 7 runs failed")
      assert.equal(7, place:counted())
      place:expect(0, "rm fail && " .. MPIRUN)
      assert.equal(1, place:counted())
    end)
  end)

  local ARRAY = "SLURM_ARRAY_JOB_ID=5 SLURM_ARRAY_TASK_MIN=4 SLURM_ARRAY_TASK_MAX=6 SLURM_ARRAY_TASK_STEP=2 "
    .. "SLURM_ARRAY_TASK_COUNT=2 SLURM_ARRAY_TASK_ID="
  local STEP = " SLURM_JOB_ID=5 SLURM_STEP_ID=0 SLURM_NTASKS=9 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID="
  local FROM_SHELL = [[setsid --wait sh -c 'SLURM_TASK_PID=$$ env "$@"' - SLURM_PTY_PORT=39007]] .. STEP
  local BATCH = " SLURM_STEP_ID=-5 SLURM_NTASKS=4 SLURM_PROCID=0"
  local LIST = "SLURM_ARRAY_JOB_ID=5 SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_MAX=12 SLURM_ARRAY_TASK_STEP=1 "
    .. "SLURM_ARRAY_TASK_COUNT=4 SLURM_ARRAY_TASK_ID="
  for name, ranks in pairs {
    srun = { STEP .. 1, STEP .. 0 },
    PMI = { "PMI_SIZE=2 PMI_RANK=0", "PMI_SIZE=2 PMI_RANK=1" },
    ["a job array"] = { ARRAY .. 4, ARRAY .. 6 },
    ["srun in a job array"] = {
      ARRAY .. 6 .. STEP .. 0,
      ARRAY .. 4 .. STEP .. 0,
      ARRAY .. 4 .. STEP .. 1,
      ARRAY .. 6 .. STEP .. 1,
    },
    ["a batch script without srun"] = { "SLURM_JOB_ID=5 SLURM_NTASKS=4 SLURM_PROCID=0" },
    ["srun from the shell of salloc"] = { FROM_SHELL .. 0, FROM_SHELL .. 1 },
    ["a job array whose script is step -5"] = { ARRAY .. 4 .. BATCH, ARRAY .. 6 .. BATCH },
    ["a job array given as a list"] = { LIST .. 12, LIST .. 0, LIST .. 8, LIST .. 4 },
  } do
    it("share the runs under " .. name .. ", and the last writes", function()
      with(QUICK, function(place)
        for _, variables in ipairs(ranks) do
          assert.is_false(place:has "s.out/lock.json")
          place:expect(0, variables .. " $B study s.lua")
        end
        assert.equal(7, place:counted())
        place:expect(0, "$B study s.lua --out alone")
        place:assert_same_files("alone", "s.out")
      end)
    end)
  end

  for name, command in pairs {
    ["the shell of srun --pty"] = "script -qec 'sh slurm_task' /dev/null",
    ["a batch script submitted from a step"] = "setsid --wait sh ./slurm_script",
  } do
    it("are one in " .. name, function()
      with(QUICK, function(place)
        local task = ("SLURM_TASK_PID=$$ SLURM_PTY_PORT=39007 %s0 $B study s.lua; exit $?"):format(STEP)
        place:write("slurm_task", task)
        place:write("slurm_script", task)
        place:expect(0, "export B && " .. command)
        assert.equal(7, place:counted())
      end)
    end)
  end

  it("do not count an earlier launch's failure under MPICH", function()
    -- A run fails in each rank, and rank 0 is slow to try its own again.
    local launch = "mpirun.mpich -launcher fork -hosts 127.0.0.1 -n 2 "
      .. [[sh -c 'test $PMI_RANK = 0 && test -e late && sleep 1; exec "$0" study s.lua' $B]]
    with(QUICK:gsub("  count%(%)", '%0 assert(case.trial ~= 2 or not flag "fail")'), function(place)
      holds(select(2, place:expect(1, "touch fail && " .. launch)), "2 of 7 runs failed")
      place:counted()
      place:expect(0, "mv fail late && " .. launch)
      assert.equal(2, place:counted())
    end)
  end)

  it("give each job the study's threads and every core, whatever OpenMP was told", function()
    local script = [[study { threads = 3, run = function()
      local A = data.random(1):normal(300, 300)
      local status = io.open("/proc/self/status"):read "a"
      return { cores = status:match "Cpus_allowed:%s*(%S+)" .. "h", threads = os.getenv "OMP_NUM_THREADS",
        x = A:solve(data.ones(300))[1] }
    end }]]
    with(script, function(place)
      place:expect(0, "$B study s.lua --out plain")
      assert.equal(3, tonumber(place:results("plain").threads[1]))
      local settings = { "OMP_PROC_BIND=true", "OMP_PLACES=cores", "OMP_THREAD_LIMIT=1", "OMP_NUM_THREADS=1" }
      for k, setting in ipairs(settings) do
        place:expect(0, ("%s $B study s.lua --out out%d"):format(setting, k))
        assert.equal(place:read "plain/results.csv", place:read(("out%d/results.csv"):format(k)), setting)
      end
    end)
  end)

  it("wait for a failure of an earlier launch to be tried again", function()
    with(QUICK, function(place)
      place:expect(0, "touch fail && " .. STEP .. "0 $B study s.lua")
      local later = STEP:gsub("STEP_ID=0", "STEP_ID=1")
      place:expect(0, "rm fail && " .. later .. "1 $B study s.lua")
      assert.is_false(place:has "s.out/lock.json")
      place:expect(0, later .. "0 $B study s.lua && $B verify s.lua")
    end)
  end)

  it("refuse variables that cannot be shared out", function()
    with(QUICK, function(place)
      for variables, message in pairs {
        [STEP .. 2] = "must be below SLURM_STEP_NUM_TASKS",
        [LIST .. 1] = "evenly spaced",
        [STEP .. "x"] = "SLURM_PROCID must be a whole number",
        [ARRAY .. "4 SLURM_ARRAY_TASK_MAX=9"] = "evenly spaced",
      } do
        holds(select(2, place:expect(1, variables .. " $B study s.lua")), message)
      end
    end)
  end)
end)
