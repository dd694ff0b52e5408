-- Batten's reads and writes of a user's files pass through here, so that a study can follow them. Each function is
-- given the path that the user named, and returns the one to use.
local function same(path) return path end

---@type { reading: (fun(path: string): string), writing: fun(path: string): string }
return { reading = same, writing = same }
