from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import side

X, z = side.sites("x", "y"), side.read("z")

# One descent, from a width and a noise level of the right order: from the defaults it takes longer.
kernel = ConstantKernel() * RBF(X.std()) + WhiteKernel(0.1)
side.report(
    lambda: GaussianProcessRegressor(kernel, normalize_y=True).fit(X, z),
    lambda g: g.predict(side.sites("at_x", "at_y")),
)
