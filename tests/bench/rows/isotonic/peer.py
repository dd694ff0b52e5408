from scipy.optimize import isotonic_regression

import side

y = side.read("y")
side.report(lambda: isotonic_regression(y).x, side.at_places)
