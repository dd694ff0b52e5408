require "data.native"

return {}
