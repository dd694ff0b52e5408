import numpy as np
from scipy.interpolate import RBFInterpolator

import side

g = RBFInterpolator(side.sites("x", "y"), side.read("z"), kernel="thin_plate_spline", smoothing=side.read("lambda")[0])
at = side.sites("at_x", "at_y")

# RBFInterpolator evaluates on one core, so the sites are shared among threads.
side.report(lambda: side.in_blocks(lambda rows: g(at[rows]), len(at), 64), np.concatenate)
