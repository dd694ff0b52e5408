-- The spaces by name, each a module with `options`, `bind`, `restore` and `regularizers`.
return {
  basis = "spaces.written",
  fourier = "spaces.fourier",
  grid = "spaces.grid",
  linear = "spaces.linear",
  polynomial = "spaces.polynomial",
  rbf = "spaces.rbf.basis",
  spline = "spaces.spline",
}
