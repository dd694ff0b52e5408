"""The method of Kim, Koh, Boyd and Gorinevsky, "l1 trend filtering" (2009): a primal-dual interior point on the dual,
whose steps are band solves."""
import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

import side

y, cap = side.read("y"), side.read("lambda")[0] / 2


def spread(v):
    return np.diff(np.pad(v, 2), 2)


def longest(values, changes):
    return 1 / max(max(np.max(-change / value) for value, change in zip(values, changes)), 0.99)


def solve():
    """Minimizes |D'v|^2 / 2 - v'D y over |v| <= cap, with Mehrotra's choice of the target."""
    m = len(y) - 2
    v, low, high = np.zeros(m), np.ones(m), np.ones(m)
    while True:
        x = y - spread(v)
        bends, below, above = np.diff(x, 2), cap + v, cap - v
        size = cap * np.abs(bends).sum()
        if size - v @ bends <= 1e-8 * (size + (x - y) @ (x - y) / 2):
            return x
        band = np.empty((3, m))
        band[0], band[1], band[2] = 6 + low / below + high / above, -4, 1
        factor = cholesky_banded(band, lower=True, check_finite=False)

        def direction(aim_low, aim_high):
            dv = cho_solve_banded((factor, True), bends + aim_low / below - aim_high / above, check_finite=False)
            d_low, d_high = (aim_low - low * dv) / below - low, (aim_high + high * dv) / above - high
            return dv, d_low, d_high, 0.99 * longest((below, above, low, high), (dv, -dv, d_low, d_high))

        dv, d_low, d_high, step = direction(0, 0)
        now = low @ below + high @ above
        then = (low + step * d_low) @ (below + step * dv) + (high + step * d_high) @ (above - step * dv)
        target = (then / now) ** 3 * now / (2 * m)
        dv, d_low, d_high, step = direction(target - d_low * dv, target + d_high * dv)
        v, low, high = v + step * dv, low + step * d_low, high + step * d_high


side.report(solve, lambda x: x)
