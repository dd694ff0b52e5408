"""The method of Condat, "A direct algorithm for 1-D total variation denoising" (2013), compiled."""
import numba
import numpy as np

import side


@numba.njit
def denoise(y, cap):
    """Each stretch grows while some level between `low` and `high` keeps the running sums within the cap."""
    n, z = len(y), np.empty(len(y))
    first, inflow = 0, 0.0
    while first < n:
        low, high = y[first] + inflow - cap, y[first] + inflow + cap
        over_low, over_high = cap, -cap  # the sums of y less each level
        low_end = high_end = k = first
        while True:
            room = cap if k + 1 < n else 0.0
            if over_low < -room:
                level, last, inflow = low, low_end, cap
                break
            if over_high > room:
                level, last, inflow = high, high_end, -cap
                break
            if k + 1 == n:
                level, last = low + over_low / (k - first + 1), k
                break
            if over_low >= cap:
                low, over_low, low_end = low + (over_low - cap) / (k - first + 1), cap, k
            if over_high <= -cap:
                high, over_high, high_end = high + (over_high + cap) / (k - first + 1), -cap, k
            k += 1
            over_low += y[k] - low
            over_high += y[k] - high
        z[first : last + 1] = level
        first = last + 1
    return z


y, lam = side.read("y"), side.read("lambda")[0]
denoise(y[:10], 1.0)
side.report(lambda: denoise(y, lam / 2), side.at_places)
