import numpy as np
from scipy import sparse

import conic
import side

X, y, eps, lam = side.read("X"), side.read("y"), side.read("eps")[0], side.read("lambda")[0]
n, p = X.shape
rows, cols = sparse.identity(n), sparse.identity(p)

# The unknowns are z, the residual r, t >= max(|r| - eps, 0) and s >= |z|; naming r keeps X to one copy.
A = sparse.bmat(
    [
        [sparse.csc_matrix(X), -rows, None, None],
        [None, rows, -rows, None],
        [None, -rows, -rows, None],
        [None, None, -rows, None],
        [cols, None, None, -cols],
        [-cols, None, None, -cols],
        [None, None, None, cols],
    ],
    format="csc",
)
b = np.concatenate([y, np.full(2 * n, eps), np.zeros(n + 2 * p), np.ones(p)])
q = np.concatenate([np.zeros(p + n), np.ones(n), np.full(p, lam)])
side.report(lambda: conic.solve((len(q), len(q)), q, A, b, n), lambda x: x[:p])
