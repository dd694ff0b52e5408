-- Refuses text in another format, which would otherwise pass for a table with a preamble.

local GLANCE = 400 -- bytes at either end, which hold any signature

-- What the text is, and patterns for how it starts (in lower case) and ends.
local SIGNATURES = {
  { "JSON", '^[[{][%s[{]*"', "[]}]%s*$" },
  { "JSON", "^%[[%s[]*[-%d.e+]*%s*[],]", "%]%s*$" },
  { "JSON", "^%[[%s[]*null%s*[],]", "%]%s*$" },
  { "XML or HTML", "^<[?!%a]", ">%s*$" },
  { "an ESRI grid", "^n[cr]o[lw]s%s+%d+%s+n[cr]o[lw]s%s", "", advice = "; end its name in .asc" },
  { "an ESRI grid", "^[xy]llc%a+%s+%S+%s+[xy]llc%a+%s", "", advice = "; end its name in .asc" },
  { "a GRASS grid", "^north:%s*%S+%s+south:%s*%S+%s+east:%s*%S+%s+west:%s*%S+%s+rows:", "" },
  { "a Surfer grid", "^dsaa%s", "" },
  { "a Matrix Market file", "^%%+matrixmarket", "" },
  { "a VTK file", "^# vtk datafile", "" },
}

---@param source Source
return function(source)
  local text, size = source.text, source.text:size()
  local head = text:sub(source.start, math.min(source.start + GLANCE, size)):lower():match "^%s*(.*)"
  local tail = text:sub(math.max(size - GLANCE, 0), size)
  for _, signature in ipairs(SIGNATURES) do
    if head:find(signature[2]) and tail:find(signature[3]) then
      source:fail("the file is %s, not a delimited table%s", signature[1], signature.advice or "")
    end
  end
end
