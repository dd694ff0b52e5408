local support = require "tests.support"

describe("the gallery", function()
  local page = support.read_file "docs/gallery.md"

  it("is current", function() assert(page == support.run "tools/gallery.lua", "run make images") end)

  it("has a picture for every script", function()
    local count = 0
    for picture in page:gmatch "%]%((images/.-)%)" do
      assert.equal("\x89PNG", support.read_file("docs/" .. picture):sub(1, 4))
      count = count + 1
    end
    assert.equal(tonumber((support.shell "find scripts/lectures -name '*.lua' | wc -l")), count)
  end)
end)
