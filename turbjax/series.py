"""A gappy record of any grid and length, as the methods that learn from it see it."""

import dataclasses
import functools
from typing import Any, Self

import numpy as np
import scipy

GUESS_WEIGHT = 0.05


@dataclasses.dataclass(frozen=True)
class Series:
    """Standardised frames in order of time. What was not measured is erased on construction.

    Attributes:
        values: `(n, y, x, component)`, zero wherever nothing was measured.
        measured: `(n, y, x)`.
        excluded: `(n, y, x)`, True in cells that are neither measured nor to be filled.
        times: `(n,)`, rising, in units of the usual step.
        periodic: Whether y and x wrap round.
    """

    values: np.ndarray
    measured: np.ndarray
    excluded: np.ndarray
    times: np.ndarray
    periodic: tuple[bool, bool] = (False, False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.where(self.measured[..., None], self.values, np.float32(0)))

    def __len__(self) -> int:
        return len(self.values)

    @functools.cached_property
    def gap(self) -> np.ndarray:
        return ~self.measured & ~self.excluded

    @functools.cached_property
    def variance(self) -> np.ndarray:
        """Of each component's measurements, or 1 if it has none."""
        variance = self.values[self.measured].var(0, dtype=float)
        return np.where(variance > 0, variance, 1).astype(np.float32)

    def without(self, cells: np.ndarray) -> Self:
        return dataclasses.replace(self, measured=self.measured & ~cells)

    def part(self, frames: Any, rows: slice = slice(None), columns: slice = slice(None)) -> Self:
        """Some of the frames, or a window of them, which no longer wraps round."""
        values, measured, excluded = (a[frames, rows, columns] for a in (self.values, self.measured, self.excluded))
        wraps = (self.periodic[0] and rows == slice(None), self.periodic[1] and columns == slice(None))
        return type(self)(values, measured, excluded, self.times[frames], wraps)

    def paste(self, fields: np.ndarray) -> np.ndarray:
        return np.where(self.measured[..., None], self.values, fields)

    @functools.cached_property
    def distance(self) -> np.ndarray:
        """`(n, y, x)`, in cells, to the nearest measurement in the same frame. Infinite in a blank frame."""
        margins = [min(size, 64) * wraps for size, wraps in zip(self.values.shape[1:3], self.periodic, strict=True)]
        inner = tuple(slice(margin, -margin or None) for margin in margins)
        distance = np.full(self.measured.shape, np.inf, np.float32)
        for frame in np.flatnonzero(self.measured.any((1, 2))):
            padded = np.pad(~self.measured[frame], [(margin, margin) for margin in margins], "wrap")
            distance[frame] = scipy.ndimage.distance_transform_edt(padded)[inner]
        return distance

    def others(self, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, the mean of all the other `filled` frames, and how many of them measured each cell."""
        weight = np.where(self.measured, np.float32(1), np.float32(GUESS_WEIGHT))[..., None]
        weighted = weight * filled
        total = weight.sum(0, dtype=float).astype(np.float32) - weight
        mean = (weighted.sum(0, dtype=float).astype(np.float32) - weighted) / np.maximum(total, GUESS_WEIGHT)
        return mean, self.measured.sum(0, dtype=np.float32) - self.measured

    def steps(self) -> np.ndarray:
        """`(pair, component)`: the differences between measured neighbours, in some frames from all over the series."""
        frames = self.part(slice(None, None, max(1, self.measured.size // 1_000_000)))
        pairs = [np.delete(frames.measured, 0, axis) & np.delete(frames.measured, -1, axis) for axis in (1, 2)]
        return np.concatenate([np.diff(frames.values, axis=axis)[both] for axis, both in enumerate(pairs, 1)])

    def stretch(self, most_values: int) -> Self:
        """At most `most_values` of it, where most is measured: successive frames, or a window on a few large ones."""
        count, rows, columns, components = self.values.shape
        frames = min(count, max(3, most_values // self.values[0].size))
        kept = min(1.0, most_values / (frames * rows * columns * components)) ** 0.5
        first = np.convolve(self.measured.sum((1, 2)), np.ones(frames), "valid").argmax()
        window = []
        for axes, size in (((0, 2), rows), ((0, 1), columns)):
            length = max(min(size, 32), int(kept * size))
            start = np.convolve(self.measured[first : first + frames].sum(axes), np.ones(length), "valid").argmax()
            window.append(slice(start, start + length) if length < size else slice(None))
        return self.part(slice(first, first + frames), *window)
