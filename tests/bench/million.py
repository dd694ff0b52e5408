"""The relative residual of (G + lambda I) c + P d = y at 200 sites, by direct sums in long double."""
import numpy as np

import side

X, y, c, d, lam = (side.read(name).astype(np.longdouble) for name in ("X", "y", "c", "d", "lambda"))
rows = np.arange(200) * (len(y) // 200)
columns = [np.ascontiguousarray(column) for column in X.T]


def residual(block):
    i = rows[block.start]
    squared = sum((column - column[i]) ** 2 for column in columns)
    G = -np.sqrt(squared) if X.shape[1] == 3 else squared * np.log(squared + (squared == 0)) / 2
    return np.sum(G * c) + lam[0] * c[i] + d[0] + X[i] @ d[1:] - y[i]


misses = np.array(side.in_blocks(residual, len(rows), 1))
print(float(np.sqrt(np.mean(misses**2)) / np.std(y)))
