"""Kriging in space and time, across components, with a covariance measured on the gappy frames themselves.

Frames are first made as homogeneous as their record allows: less what the other frames share, and over the local
spread. The covariance of what is left is a convolution, so conjugate gradients solve it with Fourier transforms.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse.linalg

from turbjax import parallel, tiles
from turbjax.series import Series

REACH = (8, 32)
"""The longest lags, in frames and in cells."""
ITERATIONS = 40
TILE, OVERLAP = (40, 192, 192), (4, 32, 32)
PADDING = (3, 12, 12)
"""Unknown cells round a tile, which keep its far edges from meeting."""


class Covariance(NamedTuple):
    """`lags` is `(time, y, x, component, component)` about its centre, for fields whitened by `stiffness` − Δ."""

    lags: np.ndarray
    stiffness: Any

    @property
    def in_time(self) -> bool:
        return len(self.lags) > 1

    def in_space(self) -> "Covariance":
        """Within one frame."""
        return self._replace(lags=self.lags[len(self.lags) // 2][None])


def _slots(times: np.ndarray, reach: int) -> np.ndarray:
    """Each frame's place on an even grid of times. A long pause is cut to what the covariance can bridge."""
    return np.append(0, np.cumsum(np.diff(times).round().clip(1, reach + 1))).astype(int)


def _spaced(array: np.ndarray, slots: np.ndarray) -> np.ndarray:
    if slots[-1] < len(slots):
        return array
    spaced = np.zeros((slots[-1] + 1, *array.shape[1:]), array.dtype)
    spaced[slots] = array
    return spaced


def _local_spread(series: Series, anomaly: np.ndarray) -> np.ndarray:
    """`(y, x, component)`. A short record is smoothed more, so that one frame's eddies are not taken for climate."""
    width = 1.5 * max(1.0, 8 / len(series) ** 0.5)
    squares, count = (
        scipy.ndimage.gaussian_filter(total, width, axes=(0, 1))
        for total in ((anomaly**2 * series.measured[..., None]).sum(0), series.measured.sum(0, np.float32)[..., None])
    )
    usual = squares.sum((0, 1)) / (count.sum() + 1e-12) + 1e-12
    prior = 1 + 0.02 * count.max()
    return ((squares + prior * usual) / (count + prior) / usual) ** 0.5


def _whitened(anomaly: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """(stiffness − Δ) of the anomaly, which has a far flatter spectrum, and the cells where it can be trusted."""
    inner = np.s_[:, 1:-1, 1:-1]
    sides = np.s_[:, 2:, 1:-1], np.s_[:, :-2, 1:-1], np.s_[:, 1:-1, 2:], np.s_[:, 1:-1, :-2]
    valid = measured[inner] & (sum(measured[side].astype(np.int8) for side in sides) >= 2)
    bend = 4 * anomaly[inner] - sum(anomaly[side] for side in sides)
    stiffness = 0.4 * float(np.sqrt(np.sum(bend[valid] ** 2) / (np.sum(anomaly[inner][valid] ** 2) + 1e-12))) + 1e-4
    return (bend + stiffness * anomaly[inner]) * valid[..., None], valid, stiffness


def _lagged_products(fields: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Σ f_a(p + lag)·f_b(p) for all lags within `reach`."""
    shape = [scipy.fft.next_fast_len(size + extra, True) for size, extra in zip(fields.shape, reach, strict=False)]
    modes = scipy.fft.rfftn(np.moveaxis(fields, -1, 0), shape, (1, 2, 3))
    near = np.ix_(*(np.arange(-extra, extra + 1) for extra in reach))
    products = np.empty((*(2 * reach + 1), len(modes), len(modes)))
    for a, b in zip(*np.triu_indices(len(modes)), strict=True):
        products[..., a, b] = scipy.fft.irfftn(modes[a] * modes[b].conj(), shape)[near]
        products[..., b, a] = products[::-1, ::-1, ::-1, a, b].copy()
    return products


def _taper(reach: int) -> np.ndarray:
    """Bohman's window, whose transform is never negative."""
    lag = np.abs(np.arange(-reach, reach + 1)) / (reach + 1)
    return (1 - lag) * np.cos(np.pi * lag) + np.sin(np.pi * lag) / np.pi


def _shared(series: Series, smooth: np.ndarray) -> np.ndarray:
    """As much of the other frames' mean as each frame's slopes follow. A mean of few frames is too rough."""
    mean = series.others(smooth)[0]
    own, others = (
        np.concatenate([np.diff(field, axis=axis)[np.delete(series.measured, 0, axis)] for axis in (1, 2)])
        for field in (smooth, mean)
    )
    share = ((own * others).sum(0, float) / ((others**2).sum(0, float) + 1e-9)).clip(0, 1)
    return (share**2).astype(np.float32) * mean


def fit(series: Series, smooth: np.ndarray) -> Covariance:
    """`smooth` is any smooth fill of the series, whose frames must be at least 3 × 3."""
    anomaly = smooth - _shared(series, smooth)
    white, valid, stiffness = _whitened(anomaly / _local_spread(series, anomaly), series.measured)
    across = int(np.clip(valid.sum() ** 0.5 / 12, 6, REACH[1]))
    reach = np.minimum([min(REACH[0], (len(series) + 1) // 3), across, across], np.array(valid.shape) - 1)
    slots = _slots(series.times, reach[0])
    white, valid = _spaced(white, slots), _spaced(valid, slots)[..., None].astype(np.float32)
    parts = tiles.cover(white.shape[:3], (64, 512, 512), (0, 0, 0), (False,) * 3)
    sums = parallel.on_threads(lambda tile: [_lagged_products(tile.of(each), reach) for each in (white, valid)], parts)
    products, pairs = functools.reduce(lambda a, b: [a[0] + b[0], a[1] + b[1]], sums)
    taper = np.einsum("t,y,x->tyx", *map(_taper, reach))[..., None, None]
    return Covariance((taper * products / np.maximum(pairs, 0.05 * pairs.max() + 1e-9)).astype(np.float32), stiffness)


def _spectra(covariance: Covariance, shape: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The covariance and its inverse for each mode of a periodic box: `(component, component, time, y, x)`."""
    lags = covariance.lags
    box = np.zeros((*shape, *lags.shape[3:]), np.float32)
    np.add.at(box, np.ix_(*((np.arange(n) - n // 2) % size for n, size in zip(lags.shape, shape, strict=False))), lags)
    power, directions = np.linalg.eigh(scipy.fft.rfftn(box, axes=(0, 1, 2)))
    # Gaps make the estimate noisy, and no mode is known to be emptier than that noise.
    power = np.maximum(power, 0) + 0.02 * np.abs(power).mean((0, 3), keepdims=True) + 1e-4 * power.max() + 1e-12
    rows, columns = 2 * np.pi * np.fft.fftfreq(shape[1])[:, None], 2 * np.pi * np.fft.rfftfreq(shape[2])
    power = power / (covariance.stiffness + 4 - 2 * np.cos(rows) - 2 * np.cos(columns))[..., None] ** 2
    # Waves longer than the gaps are held by the measurements round them, so the preconditioner does not favour them.
    held = np.median(power[:, 0, min(power.shape[2] - 1, round(shape[2] / 32)), -1])
    forward, inverse = (
        np.einsum("...ak,...k,...bk->ab...", directions, gain.astype(np.float32), directions.conj(), order="C")
        for gain in (power / (1 + power / held), 1 / power)
    )
    return forward, inverse


def _solve(start: np.ndarray, unknown: np.ndarray, spectrum: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Minimise xᵀC⁻¹x over the unknown cells of `start`, `(component, time, y, x)`, preconditioned by C."""
    axes = (2, 3) if spectrum.shape[2] == 1 else (1, 2, 3)

    def convolve(field: np.ndarray, gain: np.ndarray) -> np.ndarray:
        modes = scipy.fft.rfftn(field.reshape(start.shape), axes=axes)
        mixed = gain[:, 0] * modes[0]
        for component in range(1, len(modes)):
            mixed += gain[:, component] * modes[component]
        result = scipy.fft.irfftn(mixed, [start.shape[axis] for axis in axes], axes, overwrite_x=True)
        result *= unknown
        return result.ravel()

    precision, covariance = (
        scipy.sparse.linalg.LinearOperator((start.size,) * 2, lambda x, gain=gain: convolve(x, gain), dtype=np.float32)
        for gain in (inverse, spectrum)
    )
    change, _ = scipy.sparse.linalg.cg(
        precision, -convolve(start, inverse), rtol=1e-3, maxiter=ITERATIONS, M=covariance
    )
    return start + change.reshape(start.shape)


def _bridged(fields: np.ndarray, padding: list[tuple[int, int]]) -> np.ndarray:
    """Pad each axis after the first with a smooth passage from its last cell round to its first."""
    for axis, (_, extra) in enumerate(padding, 1):
        share = np.sin(np.pi / 2 * np.arange(1, extra + 1, dtype=np.float32) / (extra + 1)) ** 2
        share = share.reshape(-1, *[1] * (fields.ndim - axis - 1))
        fields = np.concatenate([fields, (1 - share) * fields.take([-1], axis) + share * fields.take([0], axis)], axis)
    return fields


def kriging(
    series: Series, smooth: np.ndarray, covariance: Covariance, each: Callable[..., Iterable] = parallel.on_threads
) -> np.ndarray:
    """`each` maps the solver over the tiles."""
    covariance = covariance if len(series) > 1 else covariance.in_space()
    mean = _shared(series, smooth)
    spread = _local_spread(series, smooth - mean)
    reach = len(covariance.lags) // 2
    slots = _slots(series.times, reach)
    anomaly, measured = _spaced((smooth - mean) / spread, slots), _spaced(series.measured, slots)
    parts = tiles.cover(measured.shape, TILE, (OVERLAP[0] * bool(reach), *OVERLAP[1:]), (False, *series.periodic))
    size = parts[0].of(measured).shape
    box = [scipy.fft.next_fast_len(length + extra, True) for length, extra in zip(size, PADDING, strict=True)]
    spectra = _spectra(covariance, [box[0] if reach else 1, *box[1:]])
    padding = [(0, outer - inner) for inner, outer in zip(size, [box[0] if reach else size[0], *box[1:]], strict=True)]

    def solve(tile: tiles.Tile) -> np.ndarray:
        start, known = tile.of(anomaly), tile.of(measured)
        if known.all():
            return start
        padded = _bridged(np.moveaxis(start, -1, 0), padding)
        solved = _solve(padded, np.pad(~known, padding, constant_values=True).astype(np.float32), *spectra)
        return np.moveaxis(solved[:, : size[0], : size[1], : size[2]], 0, -1)

    return series.paste(mean + spread * tiles.blend(solve, parts, anomaly.shape, each)[slots])
