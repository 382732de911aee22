"""Members for a classical fill: Gaussian errors, as rough as those on hidden cells at the same depth in a gap."""

import itertools
from typing import TypeAlias

import numpy as np
import scipy.fft

from turbjax import parallel, spectral
from turbjax.methods.tiled import frame_noise
from turbjax.series import Series

Texture: TypeAlias = list[tuple[float, float]]
"""A Matérn length and slope for each of `DEPTHS`."""
DEPTHS = np.log([1.5, 6.0, 24.0])
USUAL = (2.0, 2.0)
LAGS = (1, 2, 4, 8)


def _shares(distance: np.ndarray) -> np.ndarray:
    """`(depth, ...)`: how far each cell belongs to each of `DEPTHS`."""
    depth = np.log(distance.clip(1, 1e3))
    return np.stack([np.interp(depth, DEPTHS, corner) for corner in np.eye(len(DEPTHS))], dtype=np.float32)


def fit(ratios: list[np.ndarray], distances: list[np.ndarray]) -> Texture:
    """From errors over their spread, which are NaN where unknown. A depth with no cells takes the last one's."""
    options = list(itertools.product(np.geomspace(0.2, 32, 23).tolist(), (1.0, 1.15, 1.3, 1.5, 2.0, 2.5, 3.0)))
    correlations = [scipy.fft.irfft2(spectral.matern((96, 96), *option)[..., 0])[0, LAGS] for option in options]
    sums, counts = np.zeros((2, len(DEPTHS), len(LAGS)))
    rounds = zip(ratios, distances, strict=True)
    for (ratio, distance), (column, lag), axis in itertools.product(rounds, enumerate(LAGS), (1, 2)):
        ratio, distance = ratio.swapaxes(1, axis), distance.swapaxes(1, axis)
        both = np.isfinite(ratio[:, lag:, :, 0] + ratio[:, :-lag, :, 0])
        shares = _shares(distance[:, lag:][both])
        sums[:, column] += shares @ np.mean((ratio[:, lag:][both] - ratio[:, :-lag][both]) ** 2, -1) / 2
        counts[:, column] += shares.sum(1)
    texture = [USUAL]
    for total, count in zip(sums, counts, strict=True):
        misses = np.log((1 - np.array(correlations) + 1e-6) / (total / np.maximum(count, 1) + 1e-6))
        texture.append(options[np.argmin(misses**2 @ ((count >= 20) / LAGS))] if count[0] >= 20 else texture[-1])
    return texture[1:]


def draw(series: Series, texture: Texture, members: int, seed: int) -> np.ndarray:
    """`(member, n, y, x, component)`, of unit variance in the gaps."""
    _, rows, columns, components = series.values.shape
    sides = zip((rows, columns), series.periodic, strict=True)
    box = tuple(size if wraps else scipy.fft.next_fast_len(size + 32, True) for size, wraps in sides)
    gains = np.sqrt([spectral.matern(box, *each) for each in texture])
    overlaps = scipy.fft.irfft2(gains[:, None, ..., 0] * gains[..., 0], box)[..., 0, 0]
    errors = np.zeros((members, *series.values.shape), np.float32)

    def in_frame(frame: int) -> None:
        gap = series.gap[frame]
        shares = _shares(series.distance[frame][gap])
        shares /= np.sqrt(np.einsum("ac,ab,bc->c", shares, overlaps, shares))
        for member in range(members):
            modes = scipy.fft.rfft2(frame_noise(seed, frame, member, (*box, components)), axes=(0, 1))
            fields = scipy.fft.irfft2(modes * gains, box, (1, 2))[:, :rows, :columns]
            errors[member, frame][gap] = np.einsum("ac,acv->cv", shares, fields[:, gap])

    list(parallel.on_threads(in_frame, np.flatnonzero(series.gap.any((1, 2))).tolist()))
    return errors
