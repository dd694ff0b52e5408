-- The spaces by name, each a module with `options`, `bind`, `restore` and `regularizers`. One whose
-- sites may be text has `takes_text`.
return {
  basis = "spaces.written",
  fourier = "spaces.fourier",
  grid = "spaces.grid",
  levels = "spaces.levels",
  linear = "spaces.linear",
  polynomial = "spaces.polynomial",
  product = "spaces.product",
  rbf = "spaces.rbf.basis",
  spline = "spaces.spline",
}
