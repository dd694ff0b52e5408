-- Builds and runs C programs and Python scripts that use the library.
local support = require "tests.support"
local quote = support.quote

local hosts = {}

-- A sanitized library needs the runtime loaded first, and Python frees little at its end.
local SANITIZED = os.getenv "ASAN_OPTIONS"
local CC = "cc -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread "
  .. (SANITIZED and "-fsanitize=address,undefined" or "")
local PRELOAD = 'ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" '
  .. 'LD_PRELOAD="$(cc -print-file-name=libasan.so) libstdc++.so.6"'
local PYTHON = ("env %s %s -B"):format(SANITIZED and PRELOAD or "", os.getenv "PYTHON" or "/usr/bin/python3")

-- The output of a command that must succeed, and write nothing to standard error.
local function quietly(command, ...)
  local out, errors, status = support.shell(command:format(...))
  assert(status == 0 and errors == "", out .. errors)
  return out
end

-- `flags` is shell text. The program runs in the folder.
function hosts.c(folder, source, flags, arguments)
  local command = 'cd %s && eval "set -- "%s && %s %s "$@" -o program && timeout 300 ./program %s'
  return quietly(command, quote(folder), flags, CC, quote(source), arguments or "")
end

function hosts.python(folder, modules, arguments)
  return quietly("cd %s && PYTHONPATH=%s timeout 300 %s %s", quote(folder), quote(modules), PYTHON, arguments)
end

-- Saves a function of x and y in the folder, by default a surface, and checks that both examples give Batten's own
-- numbers for it. `fitted(d, values)` makes another.
function hosts.assert_examples_agree(folder, flags, modules, fitted)
  local X = data.random(1):uniform(80, 2)
  local y = sin(3 * X:col(1)) + X:col(2) ^ 2 + 0.1 * data.random(2):normal(80)
  data.write(folder .. "/g.json", ((fitted or fit)(data.table { { "x", X:col(1) }, { "y", X:col(2) } }, y)))
  local g, lines = data.read(folder .. "/g.json"), {}
  local sites = data.table { { "x", { 0.1, 0.5, 0.9 } }, { "y", { 0.2, 0.4, 0.7 } } }
  for _, column in ipairs { g(sites), g:gradient(sites):col(1), g:gradient(sites):col(2), g:stderr(sites) } do
    lines[#lines + 1] = ("%.17g\n"):rep(3):format(table.unpack(column:totable()))
  end
  local expected, example = table.concat(lines), support.root .. "/tests/library/example"
  for name, printed in pairs {
    C = hosts.c(folder, example .. ".c", flags, "g.json"),
    Python = hosts.python(folder, modules, quote(example .. ".py") .. " g.json"),
  } do
    assert(printed == expected, ("%s printed\n%sand Batten\n%s"):format(name, printed, expected))
  end
end

return hosts
