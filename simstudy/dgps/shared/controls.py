"""Controls for a response whose noise is independent between rows, given the inputs."""

import numpy as np

from simstudy.core.data import Data
from simstudy.core.law import Law
from simstudy.kernels.orthogonal import centred


def noise_controls(law: Law, data: Data) -> dict[str, float]:
    """Each has the mean 0 given the inputs. They are what the errors of a linear fit mostly vary with."""
    n, signal = len(data), law.mean
    noise, variance = data.y - signal, np.broadcast_to(law.variance, n)
    controls = {"noise": noise @ noise - variance.sum(), "noise_by_signal": noise @ (signal - signal.mean())}
    if data.X.shape[1] + 1 < n:
        basis = np.linalg.qr(centred(data.X, True)[0])[0]
        controls["fitted_noise"] = np.square(noise @ basis).sum() - variance @ np.square(basis).sum(axis=1)
    return {name: float(total) / n for name, total in controls.items()}
