"""Least-squares frequencies of complex tones: periodogram peaks, refined together by Newton's method."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

#: Points of the periodogram to a Fourier spacing, 2 pi / span.
_OVERSAMPLING = 8
#: Tones stay this share of a Fourier spacing apart. Least squares may otherwise merge two,
#: with amplitudes that grow without bound.
_APART = 0.25
_ITERATIONS, _HALVINGS = 50, 8
#: Steps end once they would shift no phase by more than this.
_CONVERGED = 1e-9


class Tones(NamedTuple):
    frequencies: Array
    amplitudes: Array
    #: Times by tones.
    waves: Array
    residual: Array
    rss: float


def waves(time: Array, frequencies: Array) -> Array:
    """Times by tones."""
    return np.asarray(np.exp(1j * np.outer(time, frequencies)))


def added_tones(time: Array, y: Array) -> Iterator[Tones]:
    """Fits with 0, 1, 2, ... tones, to times whole steps apart. Each is a local minimum of the RSS."""
    index = np.rint(time - time.min()).astype(int)
    span = int(index.max()) + 1
    points, apart = 1 << (_OVERSAMPLING * span - 1).bit_length(), _APART * 2 * np.pi / span
    grid = 2 * np.pi * np.fft.fftfreq(points)
    tones = _at(time, y, np.empty(0))
    while True:
        yield tones
        series = np.bincount(index, tones.residual.real) + 1j * np.bincount(index, tones.residual.imag)
        power = np.abs(np.fft.fft(series, points))
        reach = int(apart / grid[1]) + 1
        taken = np.rint(tones.frequencies / grid[1]).astype(int)[:, None] + np.arange(-reach, reach + 1)
        power[taken % points] = -1.0
        tones = _refined(time, y, _at(time, y, np.append(tones.frequencies, grid[power.argmax()])), apart)


def _at(time: Array, y: Array, frequencies: Array) -> Tones:
    Z = waves(time, frequencies)
    amplitudes = np.linalg.lstsq(Z.conj().T @ Z, y @ Z.conj())[0]
    residual = y - Z @ amplitudes
    return Tones(frequencies, amplitudes, Z, residual, np.vdot(residual, residual).real)


def _refined(time: Array, y: Array, tones: Tones, apart: float) -> Tones:
    reach = np.abs(time).max()
    for _ in range(_ITERATIONS):
        step = _newton_step(time / reach, tones) / reach
        if np.abs(step).max() * reach < _CONVERGED:
            break
        for _ in range(_HALVINGS):
            frequencies, step = tones.frequencies + step, step / 2
            around = np.sort(frequencies % (2 * np.pi))
            if np.diff(around, append=around[0] + 2 * np.pi).min() < apart:
                continue
            # Close to the minimum the gain is smaller than the rounding of the RSS.
            if (moved := _at(time, y, frequencies)).rss <= tones.rss * (1 + 1e-12):
                tones = moved
                break
        else:
            break
    return tones


def _newton_step(time: Array, tones: Tones) -> Array:
    """For the frequencies, solved along with the real and imaginary parts of the amplitudes."""
    Z, each = tones.waves, np.arange(len(tones.frequencies))
    k, size = len(each), np.abs(tones.amplitudes).max() or 1.0
    amplitudes, residual = tones.amplitudes / size, tones.residual / size
    jacobian = np.hstack([1j * time[:, None] * Z * amplitudes, Z, 1j * Z])
    gauss = (jacobian.conj().T @ jacobian).real
    first, second = np.array([time, time**2]) * residual.conj() @ Z
    bend = np.zeros(gauss.shape)
    bend[each, each] = (amplitudes * second).real / 2
    bend[each, k + each], bend[each, 2 * k + each] = first.imag, first.real
    hessian = gauss + bend + bend.T
    curvature = hessian if np.linalg.eigvalsh(hessian)[0] > 0 else gauss
    return np.asarray(np.linalg.lstsq(curvature, (residual.conj() @ jacobian).real)[0][:k])
