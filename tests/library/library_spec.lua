-- The C API and the Python module, as built. install_spec.lua runs the examples against the installed ones.
local hosts = require "tests.library.hosts"
local support = require "tests.support"
local quote = support.quote

local BUILD = support.batten:match "(.*)/"
local MODULES = BUILD .. "/python"
local FLAGS = quote(("-I%s/interp/library -L%s -Wl,-rpath,%s -lbatten"):format(
  quote(support.root), quote(BUILD), quote(BUILD)))

describe("the library", function()
  it("gives C and Python the numbers that Batten gives", function()
    support.temporary_folder(function(folder) hosts.assert_examples_agree(folder, FLAGS, MODULES) end)
  end)

  it("gives them an additive model's predictor to the last digit too", function()
    local function additive(d, values)
      local f, g, b = space.spline(), space.rbf(kernel.matern(2.5, 0.5)), space.linear { intercept = false }
      local misfit = loss.huber(f(d.x) + g(d.y) + d.x * b(d.y) - values)
      return minimize({ misfit + auto() * reg.smoothness(f) + auto() * reg.smoothness(g) }):predictor()
    end
    support.temporary_folder(function(folder) hosts.assert_examples_agree(folder, FLAGS, MODULES, additive) end)
  end)

  it("passes the Python module's tests", function()
    assert.matches("\nOK\n$", hosts.python(support.root, MODULES, "tests/library/module_test.py 2>&1"))
  end)

  it("runs the examples of its page", function()
    local page = support.read_file "docs/embedding.md"
    support.temporary_folder(function(folder)
      support.write_file(folder .. "/page.py", page:match "```python\n(.-)```")
      support.write_file(folder .. "/page.c", page:match "```c\n(.-)```")
      assert.matches("optimal", hosts.python(folder, MODULES, "page.py"))
      local printed = hosts.c(folder, "page.c", FLAGS)
      support.near(tonumber(printed:match "%S+"), data.read(folder .. "/curve.json")(0.25), 1e-5) -- %g has six digits
    end)
  end)
end)
