-- Prints docs/gallery.md. A lecture's script opens with a comment: a line of title, then what it shows.
local LECTURES = { { "theory", "Regularization theory" }, { "modelling", "Modelling" } }

print [[
# Gallery

The experiments of two lectures, on [regularization theory](#regularization-theory) and on [modelling](#modelling).
Each script draws in the terminal, or into the file that you name. It returns the numbers behind its conclusion, which
the specs in `tests/lectures/` assert. `make images` writes this page from the scripts.

    batten scripts/lectures/modelling/05_outliers.lua outliers.png]]

for _, lecture in ipairs(LECTURES) do
  print("\n## " .. lecture[2])
  local listing <close> = assert(io.popen(("ls scripts/lectures/%s/*.lua"):format(lecture[1])))
  for path in listing:lines() do
    local file <close> = assert(io.open(path))
    local title, rest = file:read("a"):match "^%-%- (.-)\n(.*)"
    local comment, code = rest:match "^(.-\n)(%a.*)"
    local name = path:match "lectures/(.*)%.lua"
    print(("\n### %s\n\n%s"):format(title, (("\n" .. comment):gsub("\n%-%- ", "\n"):sub(2))))
    print(("![%s](images/%s.png)\n\n[%s](../%s)\n\n```lua\n%s```"):format(title, name, path, path, code))
  end
end
