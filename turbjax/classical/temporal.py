"""Linear interpolation in time, cell by cell."""

import numpy as np

from turbjax.series import Series


def interpolate(series: Series, smooth: np.ndarray) -> np.ndarray:
    """Beyond its first and last measurement a cell keeps that value. One that was never measured takes `smooth`'s."""
    count = len(series)
    frames = np.arange(count, dtype=np.int32)[:, None, None]
    before = np.maximum.accumulate(np.where(series.measured, frames, -1))
    after = np.minimum.accumulate(np.where(series.measured, frames, count)[::-1])[::-1]
    frame, row, column = np.nonzero(series.gap & series.measured.any(0))
    before, after = before[frame, row, column], after[frame, row, column]
    before, after = np.where(before < 0, after, before), np.where(after == count, before, after)
    span = series.times[after] - series.times[before]
    share = ((series.times[frame] - series.times[before]) / np.where(span > 0, span, np.inf))[:, None]
    filled = smooth.copy()
    earlier, later = series.values[before, row, column], series.values[after, row, column]
    filled[frame, row, column] = (1 - share) * earlier + share * later
    return filled
