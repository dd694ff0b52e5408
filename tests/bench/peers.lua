-- The peers: installed from conda-forge into the folder $PEERS, as far as a row needs them.
local lfs = require "lfs"
local support = require "tests.support"

local quote = support.quote

local folder = assert(os.getenv "PEERS", "run the benchmarks with `make bench`")

local peers = {}

local INTERPRETERS = {
  lua = quote(support.batten),
  py = "PYTHONPATH=tests/bench " .. quote(folder .. "/bin/python") .. " -B -s",
  R = quote(folder .. "/bin/Rscript") .. " --vanilla",
}

function peers.install(packages)
  assert(
    os.execute(("tools/conda-install %s %s"):format(quote(folder), table.concat(packages, " "))),
    "the peer could not be installed"
  )
end

-- The shell command that runs a peer's script.
function peers.command(script) return INTERPRETERS[script:match "%.(%a+)$"] .. " " .. quote(script) end

-- "name version" of each installed package whose name is a key of the set, sorted.
function peers.versions(wanted)
  local found = {}
  for file in lfs.dir(folder .. "/conda-meta") do
    local name, version = file:match "^(.+)%-([^-]+)%-[^-]+%.json$"
    if wanted[name] then found[#found + 1] = name .. " " .. version end
  end
  table.sort(found)
  return found
end

return peers
