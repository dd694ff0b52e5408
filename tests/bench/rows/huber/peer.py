import numpy as np
from scipy.optimize import minimize

import side

y, delta = side.read("y"), side.read("delta")[0]
X = np.asfortranarray(np.column_stack([np.ones(len(y)), side.read("X")]))


def value_and_gradient(z):
    r = X @ z - y
    clipped = np.clip(r, -delta, delta)
    return 2 * (clipped @ r) - clipped @ clipped, 2 * (clipped @ X)


# The default stop, a relative decrease of 2e-9, is near our tolerance.
side.report(lambda: minimize(value_and_gradient, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B"), lambda fit: fit.x)
