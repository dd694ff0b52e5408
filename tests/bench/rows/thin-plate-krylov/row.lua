local row = dofile "tests/bench/rows/thin-plate/row.lua"
row.job, row.goal = "fit a thin plate to n sites in 2-D, lambda given, by the default solver", 8
row.peer.script = "../thin-plate/peer.py"
row.tolerance = 1e-5 -- a relative residual of 1e-6 in the mean
return row
