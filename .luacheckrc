std = "lua54"
max_line_length = 120
exclude_files = { "build", "editor" }

-- Scripts and specs see the public names as globals; Batten's own source does not.
stds.batten = {
  read_globals = {
    "abs", "auto", "clip", "clock", "convolve", "cos", "data", "diff", "exp", "fit", "help", "interpolate", "kernel", "log",
    "loss", "minimize", "pi", "plot", "reg", "sign", "sin", "solver", "space", "sqrt", "study", "sweep", "tanh",
    "variable",
  },
}
files.scripts = { std = "lua54+batten" }
files.tests = { std = "lua54+batten" }
files["tests/**/*_spec.lua"] = { std = "lua54+batten+busted" }
files["**/types.lua"] = { unused = false, unused_args = false }
