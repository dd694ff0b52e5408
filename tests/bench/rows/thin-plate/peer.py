import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.spatial.distance import cdist

import side

X, z, lam = side.sites("x", "y"), side.read("z"), side.read("lambda")[0]
n = len(z)


def basis(sites):
    """A row per site: r^2 log r to each centre, then 1, x, y."""
    squared = cdist(sites, X, "sqeuclidean")
    G = np.log(np.maximum(squared, np.finfo(float).tiny))
    G *= squared
    G *= 0.5
    return np.column_stack([G, np.ones(len(sites)), sites])


def fit():
    A = np.zeros((n + 3, n + 3))

    def fill(rows):
        A[rows] = basis(X[rows])

    side.in_blocks(fill, n, 32)
    A[n:, :n] = A[:n, n:].T
    A[range(n), range(n)] += lam
    factor = lu_factor(A.T, overwrite_a=True, check_finite=False)  # the transpose needs no copy
    return lu_solve(factor, np.append(z, np.zeros(3)), check_finite=False)


side.report(fit, lambda c: basis(side.sites("at_x", "at_y")) @ c)
