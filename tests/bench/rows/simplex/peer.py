import numpy as np
from scipy.optimize import nnls
from side import read, report

X, y = read("X"), read("y")

# The sum is one more row, so heavy that it is met to rounding: Lawson and Hanson's method of weighting.
HEAVY = 1e7

report(lambda: nnls(np.vstack([np.full(X.shape[1], HEAVY), X]), np.append(HEAVY, y))[0], lambda z: z)
