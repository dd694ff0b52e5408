import numpy as np
from skimage.restoration import denoise_tv_chambolle

import side

noisy, lam = np.ascontiguousarray(side.read("noisy")), side.read("lambda")[0]

# Its loss is half the sum of squares. Its own stopping rule ends far from the optimum, so it is turned off.
side.report(lambda: denoise_tv_chambolle(noisy, weight=lam / 2, eps=0, max_num_iter=1000), lambda x: x.ravel("F"))
