import numpy as np
from side import read, report
from sklearn.linear_model import lasso_path

X, y = np.asfortranarray(read("X")), read("y")
alphas = read("lambda") / (2 * len(y))  # its loss is the sum of squares over 2 n
checked = read("checked").astype(int) - 1


def job():
    return lasso_path(X, y, alphas=alphas, precompute=X.T @ X, Xy=X.T @ y, copy_X=False, check_input=False)[1]


report(job, lambda path: path[:, checked].T.ravel())
