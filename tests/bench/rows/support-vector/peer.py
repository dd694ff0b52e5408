from sklearn.svm import SVR

import side

X, z = side.sites("x", "y"), side.read("z")
width, eps, lam = (side.read(name)[0] for name in ("width", "eps", "lambda"))

# It minimizes C times the loss plus half the smoothness. The cache holds the whole kernel matrix.
machine = SVR(gamma=1 / (2 * width**2), C=1 / (2 * lam), epsilon=eps, cache_size=1000)
side.report(lambda: machine.fit(X, z), lambda g: g.predict(side.sites("at_x", "at_y")))
