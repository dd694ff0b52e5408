import numpy as np
from scipy.linalg import solveh_banded

import side

y, lam = side.read("y"), side.read("lambda")[0]


def smooth():
    """The three diagonals of I + lambda D'D, written out."""
    band = np.empty((3, len(y)))
    band[0], band[1], band[2] = 6 * lam + 1, -4 * lam, lam
    band[0, [0, -1]], band[0, [1, -2]], band[1, [0, -2]] = lam + 1, 5 * lam + 1, -2 * lam
    return solveh_banded(band, y, lower=True)


side.report(smooth, side.at_places)
