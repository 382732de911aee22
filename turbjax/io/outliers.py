"""The normalised median test of Westerweel and Scarano (2005)."""

from typing import Any

import numpy as np

THRESHOLD = 2.0
NOISE = 1.5
"""Their allowance for noise is 0.1 pixel. Ours is this many typical residuals, so that units do not matter."""


def _median(values: np.ndarray) -> np.ndarray:
    """Over the last axis, without NaNs. On short rows this is many times faster than `np.nanmedian`."""
    count = np.isfinite(values).sum(-1, keepdims=True)
    middles = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], -1)
    return np.take_along_axis(np.sort(values), middles, -1).mean(-1)


def excess(plane: np.ndarray) -> np.ndarray:
    """How far each outlier lies from the median of its eight neighbours. Zero for all other cells."""
    padded = np.pad(np.where(np.isfinite(plane), plane, np.nan).astype(float), 1, constant_values=np.nan)
    neighbours = np.delete(np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(*plane.shape, 9), 4, -1)
    median = _median(neighbours)
    residual = _median(np.abs(neighbours - median[..., None]))
    judged = np.isfinite(neighbours).sum(-1) >= 3
    varied = residual[judged & (residual > 0)]
    allowance = NOISE * np.median(varied) if varied.size else 0.0
    off = np.abs(plane - median)
    return np.where(judged & (off > THRESHOLD * (residual + allowance)), off, 0)


def find(data: Any) -> np.ndarray:
    """True on `(time, y, x)` where any variable of a Dataset stands out from its eight neighbours."""
    return np.any([[excess(plane) > 0 for plane in variable.to_numpy()] for variable in data.data_vars.values()], 0)
