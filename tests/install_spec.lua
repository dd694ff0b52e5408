-- What `make install` and `make deb` deliver works by itself. Both take the build under test as it is.
local hosts = require "tests.library.hosts"
local support = require "tests.support"
local quote = support.quote

local function output(command, ...)
  local out, errors, status = support.shell(command:format(...))
  assert.equal(0, status, errors)
  return out
end

local function make(arguments, ...)
  local build = support.batten:match "(.*)/"
  output("MAKEFLAGS= make --old-file=all --old-file=ready BUILD=%s %s", quote(build), arguments:format(...))
end

-- The least-squares line through these points is 0.5 + 2 x.
local JOB = [[
  local g = B.fit({ 0, 1, 2, 3 }, { 1, 2, 4, 7 }, { lambda = 1e9 })
  io.write(("%.4f"):format(g(10)))]]

local function assert_works(prefix, modules)
  local batten = quote(prefix .. "/bin/batten")
  assert.equal("20.5000", output("cd / && %s -e %s", batten, quote("local B = _G " .. JOB)))
  local lua, code = os.getenv "STOCK_LUA" or "lua5.4", quote('local B = require "batten" ' .. JOB)
  assert.equal("20.5000", output("cd / && LUA_CPATH_5_4=%s %s -e %s", quote(modules .. "/?.so"), lua, code))
  assert.matches("flow in 1880", output("cd / && %s %s/share/batten/scripts/examples/demo.lua", batten, quote(prefix)))
  assert.equal(support.read_file "editor/batten.lua", support.read_file(prefix .. "/share/batten/editor/batten.lua"))
  local search = quote(("%s/lib/pkgconfig:%s/share/pkgconfig"):format(prefix, prefix))
  local flags = ('"$(PKG_CONFIG_LIBDIR=%s pkg-config --cflags --libs batten)"'):format(search)
  local python = output("echo %s/lib/python3*/dist-packages", quote(prefix)):match "[^\n]+"
  support.temporary_folder(function(folder) hosts.assert_examples_agree(folder, flags, python) end)
end

describe("make install", function()
  it("fills a prefix that works, and make uninstall leaves only what others put there", function()
    support.temporary_folder(function(folder)
      local where, prefix = ("DESTDIR=%s PREFIX='/my tools'"):format(quote(folder)), folder .. "/my tools"
      make("install %s", where)
      assert_works(prefix, prefix .. "/lib/lua/5.4")
      support.write_file(prefix .. "/share/batten/scripts/mine.lua", "")
      make("uninstall %s", where)
      local left = output("cd %s && find . ! -type d -o -path '*batten*' | sort", quote(prefix))
      assert.equal("./share/batten\n./share/batten/scripts\n./share/batten/scripts/mine.lua\n", left)
    end)
  end)
end)

describe("make deb", function()
  local with_dpkg = select(3, support.shell "command -v dpkg-shlibdeps") == 0 and it or pending
  with_dpkg("makes a package that works, and names what it needs", function()
    support.temporary_folder(function(folder)
      local package = quote(folder .. "/batten.deb")
      make("deb DEB=%s", package)
      local depends = output("dpkg-deb --field %s Depends", package)
      for _, name in ipairs { "liblua5.4", "libcholmod", "libopenblas0-openmp", "gnuplot" } do
        assert.matches(name, depends, 1, true)
      end
      assert.matches(output("dpkg-deb --field %s Version", package):match "%S+", support.run "--version", 1, true)
      if not os.getenv "ASAN_OPTIONS" then output("lintian --fail-on error,warning %s >&2", package) end
      output("dpkg-deb --extract %s %s", package, quote(folder))
      assert_works(folder .. "/usr", output("echo %s/usr/lib/*/lua/5.4", quote(folder)):match "[^\n]+")
    end)
  end)
end)

describe("the man page", function()
  local page = support.read_file("docs/batten.1"):gsub("\\%-", "-"):gsub("\\%(dq", '"')

  it("has every option of --help", function()
    for option in support.run("--help"):gmatch "[ [](%-%-?%a+)" do
      assert.matches("\n%.BI? " .. option:gsub("%-", "%%-") .. "%s", page)
    end
  end)

  it("has an example that runs", function()
    support.temporary_folder(function(folder)
      local code = quote(page:match "%.EX\n(.-)%.EE")
      assert.matches("optimal", output("cd %s && %s -e %s", quote(folder), quote(support.batten), code))
    end)
  end)
end)
