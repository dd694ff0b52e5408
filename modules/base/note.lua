---Tells the user something that is not a result. Notes go to standard error.
---@param sentence string
return function(sentence)
  require("base.progress").erase()
  io.stderr:write("note: ", sentence, "\n")
end
