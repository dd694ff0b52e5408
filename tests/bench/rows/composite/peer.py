"""HiGHS on the dual, which has a row for each coefficient. The coefficients are those rows' multipliers."""
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import side

X, y, eps, lam = side.read("X"), side.read("y"), side.read("eps")[0], side.read("lambda")[0]
n, p = X.shape

# The duals of the residuals, split by sign; those of the penalty; and those of the two bounds.
rows, cols = sparse.csc_matrix(X.T), sparse.identity(p)
A = sparse.hstack([rows, -rows, cols, cols, -cols], format="csc")
costs = np.concatenate([y + eps, eps - y, np.zeros(p), np.ones(2 * p)])
bounds = np.array([(0, 1)] * (2 * n) + [(-lam, lam)] * p + [(0, np.inf)] * (2 * p))
side.report(lambda: linprog(costs, A_eq=A, b_eq=np.zeros(p), bounds=bounds), lambda fit: fit.eqlin.marginals)
