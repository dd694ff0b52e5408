from scipy.optimize import nnls
from side import read, report

X, y = read("X"), read("y")

report(lambda: nnls(X, y)[0], lambda z: z)
