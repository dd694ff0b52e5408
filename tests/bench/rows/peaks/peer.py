import numpy as np
from scipy.optimize import curve_fit

import side

x, y = side.read("x"), side.read("y")


def curve(x, a, k, b, m1, w1, c, m2, w2):
    return a * np.exp(-k * x) + b * np.exp(-(((x - m1) / w1) ** 2)) + c * np.exp(-(((x - m2) / w2) ** 2))


side.report(lambda: curve_fit(curve, x, y, [95, 0.009, 90, 113, 20, 74, 140, 20]), lambda fit: fit[0])
