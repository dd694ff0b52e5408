"""Clarabel, for the rows that use it. Its default tolerance, 1e-8, is ours too."""
import clarabel
from scipy import sparse


def solve(P, q, A, b, equalities):
    """The x that minimizes x'Px / 2 + q'x, where A x = b in the first `equalities` rows and A x <= b in the rest."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(b) - equalities)]
    solution = clarabel.DefaultSolver(sparse.csc_matrix(P), q, sparse.csc_matrix(A), b, cones, settings).solve()
    assert solution.status == clarabel.SolverStatus.Solved, solution.status
    return solution.x
