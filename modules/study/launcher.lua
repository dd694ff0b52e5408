-- Which of how many ranks this process is, from the variables that mpirun, srun and Slurm's job arrays set.
local ancestry = require "study.ancestry"
local check = require "base.check"

---@class Launch
---@field rank integer from 0
---@field size integer
---@field name string the same in every rank, and another at the next launch where the launcher tells
---@field cores? integer that are this rank's own

local FIRST_SPECIAL_STEP = 0xfffffff0 -- from here on, or below 0, a step is a batch script or salloc's shell

---@param name string
---@return integer?
local function number(name)
  local text = os.getenv(name)
  if not text or text == "" then return nil end
  return text:find "^%d+$" and math.tointeger(tonumber(text))
    or check.fail("%s must be a whole number, not %s", name, check.describe(text))
end

---@param ... string
---@return string
local function joined(...)
  local values = {}
  for k, name in ipairs { ... } do
    values[k] = os.getenv(name) or ""
  end
  return table.concat(values, "/")
end

---@param rank_name string
---@param size_name string
---@return integer? rank, integer? size
local function place(rank_name, size_name)
  local rank, size = number(rank_name), number(size_name)
  if not (rank and size) then return nil end
  if rank >= size then check.fail("%s is %d, and must be below %s, which is %d", rank_name, rank, size_name, size) end
  return rank, size
end

---Whether Slurm's task is one process that does the whole study, though its variables are those of a step. A batch
---script inherits them from where it was submitted, and the shell of `srun --pty` has the step's only terminal.
---@return boolean
local function task_is_alone()
  local id = number "SLURM_TASK_PID"
  local task, own = id and ancestry.process(id), ancestry.process "self"
  if not (task and own) then return false end
  local daemon = ancestry.process(task.parent)
  if task.command:find "/slurm_script " or daemon and daemon.command:find "^slurmstepd: %[%d+%.batch" then
    return true
  end
  return os.getenv "SLURM_PTY_PORT" ~= nil and task.has_terminal and task.id ~= own.id
end

---A batch script has SLURM_PROCID and SLURM_NTASKS too, though it is one process; only srun starts a step.
---@return integer? rank, integer? size
local function place_in_step()
  if joined("SLURM_STEP_ID"):find "^%-%d+$" then return nil end
  local step = number "SLURM_STEP_ID"
  if step and step >= FIRST_SPECIAL_STEP or task_is_alone() then return nil end
  if number "SLURM_STEP_NUM_TASKS" then return place("SLURM_PROCID", "SLURM_STEP_NUM_TASKS") end
  if step then return place("SLURM_PROCID", "SLURM_NTASKS") end
end

---MPICH names a launch in no variable. Its proxy on each node is told the port that this mpirun listens on.
---@return string
local function hydra_launch() return ancestry.nearest "hydra_pmi_proxy .-%-%-control%-port (%S+)" or "" end

---mpirun comes first: within Slurm its ranks inherit the variables of the step that started its daemons.
---@return Launch
local function parallel_launch()
  local rank, size = place("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
  if rank then
    return {
      rank = rank,
      size = size,
      name = joined("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"),
      cores = 1,
    }
  end
  local name = joined("SLURM_JOB_ID", "SLURM_STEP_ID")
  rank, size = place("PMI_RANK", "PMI_SIZE")
  if rank then
    name = name .. "/" .. hydra_launch()
  else
    rank, size = place_in_step()
  end
  return { rank = rank or 0, size = size or 1, name = name, cores = number "SLURM_CPUS_PER_TASK" or rank and 1 }
end

---@return integer? task from 0
---@return integer? count
local function place_in_array()
  local id, count = number "SLURM_ARRAY_TASK_ID", number "SLURM_ARRAY_TASK_COUNT"
  if not id then return nil end
  local step, least = math.max(number "SLURM_ARRAY_TASK_STEP" or 1, 1), number "SLURM_ARRAY_TASK_MIN" or 0
  local most = number "SLURM_ARRAY_TASK_MAX" or least + ((count or 0) - 1) * step
  count = count or (most - least) // step + 1
  -- For a list, such as --array=0,4,8, Slurm gives a step of 1 whatever the spacing.
  if step == 1 and count > 1 then step = math.max((most - least) // (count - 1), 1) end
  if most - least ~= (count - 1) * step or id < least or id > most or (id - least) % step ~= 0 then
    check.fail(
      "a job array must be evenly spaced, as in --array=0-9, but this is task %d of %d from %d to %d",
      id,
      count,
      least,
      most
    )
  end
  return (id - least) // step, count
end

---@return Launch
return function()
  local launch = parallel_launch()
  local task, count = place_in_array()
  if task then
    launch.rank, launch.size = task * launch.size + launch.rank, count * launch.size
    launch.name = joined "SLURM_ARRAY_JOB_ID"
  end
  return launch
end
