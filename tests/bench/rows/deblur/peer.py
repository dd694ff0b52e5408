import numpy as np
from scipy import fft

import side

seen, taps, lam = np.ascontiguousarray(side.read("seen")), side.read("taps"), side.read("lambda")[0]

# The penalty parameter and the relaxation are those that leave the least objective after these steps.
STEPS, RHO, RELAXATION = 130, 30 * lam, 1.9


def spectrum(kernel, centre):
    padded = np.zeros(seen.shape)
    padded[: kernel.shape[0], : kernel.shape[1]] = kernel
    return fft.rfft2(np.roll(padded, (-centre, -centre), (0, 1)))


def gradient(x, out):
    np.subtract(np.roll(x, -1, 0), x, out=out[0])
    np.subtract(np.roll(x, -1, 1), x, out=out[1])
    return out


def deblur():
    """Alternating directions on z = D x. The differences that wrap around the edges cost nothing."""
    blur, step = spectrum(taps, len(taps) // 2), np.array([[1.0, -1.0]])
    laplacian = abs(spectrum(step, 0)) ** 2 + abs(spectrum(step.T, 0)) ** 2
    inverse = 1 / (2 * abs(blur) ** 2 + RHO * laplacian)
    constant, gain = 2 * blur.conj() * fft.rfft2(seen) * inverse, RHO * inverse
    v, u, d = gradient(seen, np.empty((2, *seen.shape))), np.empty((2, *seen.shape)), np.empty((2, *seen.shape))
    for _ in range(STEPS):
        u[:] = v
        u[0, -1], u[1, :, -1] = 0, 0
        u *= lam / RHO / np.maximum(np.sqrt(np.einsum("kij,kij->ij", u, u)), lam / RHO)
        z = v - u
        w = np.subtract(z, u, out=u)
        pull = np.roll(w[0], 1, 0) - w[0] + np.roll(w[1], 1, 1) - w[1]
        x = fft.irfft2(constant + gain * fft.rfft2(pull, workers=-1), seen.shape, workers=-1)
        gradient(x, d)
        d -= z
        d *= RELAXATION
        v += d
    return x


side.report(deblur, lambda x: x.ravel("F"))
