"""Reinsch's equations, which csaps solves too, here by LAPACK's band solver in place of a sparse LU."""
import numpy as np
from scipy.linalg import solveh_banded

import side

x, y, at_x, lam = side.read("x"), side.read("y"), side.read("at_x"), side.read("lambda")[0]


def smooth():
    h = np.diff(x)
    left, right = 1 / h[:-1], 1 / h[1:]
    middle = -left - right
    band = np.zeros((3, len(x) - 2))
    band[0] = (h[:-1] + h[1:]) / 3 + lam * (left**2 + middle**2 + right**2)
    band[1, :-1] = h[1:-1] / 6 + lam * (middle[:-1] * left[1:] + right[:-1] * middle[1:])
    band[2, :-2] = lam * right[:-2] * left[2:]
    bends = np.pad(solveh_banded(band, np.diff(np.diff(y) / h), lower=True), 1)
    values = y - lam * np.diff(np.pad(np.diff(bends) / h, 1))
    i = np.searchsorted(x, at_x) - 1
    a, b = at_x - x[i], x[i + 1] - at_x
    line = (a * values[i + 1] + b * values[i]) / h[i]
    return line - a * b / 6 * ((1 + a / h[i]) * bends[i + 1] + (1 + b / h[i]) * bends[i])


side.report(smooth, lambda values: values)
