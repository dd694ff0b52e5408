-- Runs one row at one size: makes its data, runs each side as a process of its own, and judges the answers.
--
-- A row is a folder of rows/ with ours.lua, perhaps a peer's script, and row.lua, which returns:
--   job, sizes      what is timed, and the values of n to run it at
--   make(rng, n)    the named arrays or tables for both sides, and the true values of the answers
--   tolerance       the largest difference allowed from the peer's answers or, with no peer, from the truth
--   peer, goal      { name, script, packages }, and the least ratio of its time to ours
--   objective, gap  objective(inputs, answers), if both sides minimize it, and the share by which ours may be higher
--   verify          { script, packages } that prints the difference, from what our side left in the folder
--   seconds(n), megabytes   goals without a peer; the time is for a machine whose dgemm reaches 150 GFLOP/s
--   whole_process   true to time each side from outside, start to exit
local peers = require "tests.bench.peers"
local support = require "tests.support"
local timing = require "tests.bench.timing"

local SEED = 1

local function write_inputs(folder, inputs)
  for name, value in pairs(inputs) do
    data.write(("%s/%s.%s"):format(folder, name, name == "table" and "csv" or "npy"), value)
  end
end

local function parse(output)
  local seconds, rest = output:match "^seconds (%S+)\n(.*)"
  local answers = {}
  for word in (rest or output):gmatch "%S+" do
    answers[#answers + 1] = tonumber(word) or 0 / 0
  end
  return { seconds = tonumber(seconds), answers = data.vector(answers) }
end

-- -> { seconds, answers, megabytes }
local function run_side(row, command, folder)
  command = ("%s %s %d %g"):format(command, support.quote(folder), timing.runs, timing.budget)
  local output, errors, status = support.shell("env time -f 'peak %M' env " .. command)
  if status ~= 0 then error(errors:gsub("Command exited.*", ""):match "^(.-)%s*$", 0) end
  local side = parse(output)
  side.megabytes = tonumber(errors:match "peak (%d+)%s*$") * 1024 / 1e6
  if row.whole_process then
    side.seconds = timing.best(function() assert(os.execute("exec >/dev/null; " .. command)) end)
  end
  return side
end

local function score(side, truth)
  if #side.answers ~= #truth then error(("%d answers, where %d were asked for"):format(#side.answers, #truth), 0) end
  side.error = (side.answers - truth):norm() / math.sqrt(#truth)
  return side
end

-- -> { ours, peer, difference, excess, agree }; each side also has its root mean square error against the truth.
-- `excess` is the share by which the peer's objective lies above ours.
return function(row, n)
  return support.temporary_folder(function(folder)
    local inputs, truth = row.make(data.random(SEED), n)
    write_inputs(folder, inputs)
    local function run(command) return score(run_side(row, command, folder), truth) end
    local ours = run(("%s %s/ours.lua"):format(support.quote(support.batten), row.folder))
    local peer = row.peer and run(peers.command(row.folder .. "/" .. row.peer.script))
    local difference = abs(ours.answers - (peer and peer.answers or truth)):max()
    if row.verify then difference = run_side(row, peers.command(row.verify.script), folder).answers[1] end
    local excess = row.objective and row.objective(inputs, peer.answers) / row.objective(inputs, ours.answers) - 1
    local agree = difference <= row.tolerance and (not excess or excess >= -row.gap)
    return { ours = ours, peer = peer, difference = difference, excess = excess, agree = agree }
  end)
end
