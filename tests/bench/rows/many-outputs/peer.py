from scipy.interpolate import RBFInterpolator

import side

X, Y, at = side.sites("x", "y"), side.read("z"), side.sites("at_x", "at_y")

side.report(lambda: RBFInterpolator(X, Y, kernel="thin_plate_spline")(at), lambda values: values.sum(axis=1))
