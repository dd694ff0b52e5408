-- The public name `study`. All that it does loads on first use.
return {
  study = function(declaration) require("study.script").declare(declaration) end,
}
