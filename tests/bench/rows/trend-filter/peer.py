import numpy as np
from scipy import sparse

import conic
import side

y, lam = side.read("y"), side.read("lambda")[0]
n, m = len(y), len(y) - 2
D, rows = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(m, n)), sparse.identity(m)

# The unknowns are the residual r = x - y, so that the peer's gap is relative to the same objective, and t >= |D x|.
P = sparse.diags(np.append(np.full(n, 2.0), np.zeros(m)), format="csc")
A = sparse.bmat([[D, -rows], [-D, -rows]], format="csc")
q, b = np.append(np.zeros(n), np.full(m, lam)), np.append(-D @ y, D @ y)
side.report(lambda: conic.solve(P, q, A, b, 0), lambda x: y + x[:n])
