-- The spaces by name, each a module with `options`, `bind`, `restore` and `regularizers`. One whose
-- sites may be text has `takes_text`. One whose size can be left to the data has `growing`, which gives the options
-- without a size that the user has fixed, and that size, if the answer would then be that of the whole function space.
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
