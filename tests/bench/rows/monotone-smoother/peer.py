import numpy as np
from scipy import sparse

import conic
import side

y, lam = side.read("y"), side.read("lambda")[0]
n = len(y)
slope, bend = sparse.diags([-1.0, 1.0], [0, 1], shape=(n - 1, n)), sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(n - 2, n))
P = sparse.triu(2 * (sparse.identity(n) + lam * bend.T @ bend), format="csc")
side.report(lambda: conic.solve(P, -2 * y, -slope, np.zeros(n - 1), 0), side.at_places)
