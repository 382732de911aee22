"""The expected error in each gap cell, as a log-linear function of what is known there, fitted to hidden cells."""

from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.optimize

from turbjax import holdout, parallel
from turbjax.series import Series

RIDGE = 40.0
"""In cells. Those of one gap say much the same, so a small validation should move the slopes little."""
FITTED_VALUES = 300_000
MOST_VARIANCE = 2.0
"""A guess is no worse than another random field."""
WINDOWS = (41, 17, 7)


def _blur(field: np.ndarray, size: int) -> np.ndarray:
    once = scipy.ndimage.uniform_filter(field, size, axes=(0, 1))
    return np.maximum(scipy.ndimage.uniform_filter(once, size, axes=(0, 1)), 0)


def clues(
    series: Series, cells: np.ndarray, fields: np.ndarray, smooth: np.ndarray, spread: np.ndarray | None
) -> np.ndarray:
    """`(cell, component, clue)`: what may tell how wrong `fields` is in `cells`. The first is log distance."""
    measured = series.measured[..., None].astype(np.float32)
    rough = sum(np.gradient(fields, axis=axis) ** 2 for axis in (1, 2)) * measured
    usual = rough.sum((0, 1, 2), float).astype(np.float32) / measured.sum() + 1e-12
    climate = (_blur(rough.sum(0), 3) + usual) / (_blur(measured.sum(0), 3) + 1)
    never, informed = holdout.never_measured(series), series.times[~holdout.blank_frames(series)]

    def in_frame(frame: int) -> np.ndarray:
        local, covers = climate, [_blur(measured[frame], size) for size in WINDOWS]
        for size, cover in zip(WINDOWS, covers, strict=True):
            local = (_blur(rough[frame], size) + 0.03 * local) / (cover + 0.03)
        disagreement = _blur((fields[frame] - smooth[frame]) ** 2, 5)
        sizes = [local, climate, disagreement, *([] if spread is None else [spread[frame] ** 2])]
        wait, here = np.abs(informed - series.times[frame]).min(), cells[frame]
        distance = np.ones(here.sum()) if wait else series.distance[frame][here].clip(1, 1e3)
        others = [other for other in (frame - 1, frame + 1) if 0 <= other < len(series)]
        neighbours = series.measured[others][:, here].sum(0)
        facts = [np.log(distance), 1 / distance, neighbours, never[here], bool(wait), np.log1p(wait)]
        # A gap with measurements all round it is easier than one at the same distance from a single edge.
        facts += [cover[here] for cover in covers]
        columns = [np.reshape(fact, (-1, 1)) for fact in facts] + [np.log(size[here] + 0.01 * usual) for size in sizes]
        return np.stack(np.broadcast_arrays(*columns), -1, dtype=np.float32)

    return np.concatenate(list(parallel.on_threads(in_frame, np.flatnonzero(cells.any((1, 2))))))


class Spread(NamedTuple):
    """Clues other than the distance count only within the range that was seen, from `low` to `high`."""

    slopes: np.ndarray
    intercepts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    most: np.ndarray

    def __call__(self, clues: np.ndarray) -> np.ndarray:
        log_variance = clues.clip(self.low, self.high) @ self.slopes + self.intercepts
        return np.exp(np.minimum(log_variance, np.log(self.most)) / 2).astype(np.float32)


def fit(clues: np.ndarray, errors: np.ndarray) -> Spread:
    """By Gaussian likelihood, and then scaled so that the mean expected square is the mean real one."""
    usual = np.mean(errors**2, 0, float) + 1e-30
    step = max(1, errors.size // FITTED_VALUES)
    some, squares = clues[::step].astype(float), errors[::step] ** 2 / usual
    centre, prior = some.mean(0), np.eye(clues.shape[-1])[0]
    some -= centre

    def cost(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        surprise = squares * np.exp(-(some @ slopes).clip(-30, 30)) + 1e-12
        # Each component's best intercept is known, and the clues have zero mean.
        value = len(some) * np.log(surprise.mean(0)).sum() + RIDGE * np.sum((slopes - prior) ** 2)
        gradient = 2 * RIDGE * (slopes - prior) - np.tensordot(surprise / surprise.mean(0), some, 2)
        return value / len(some), gradient / len(some)

    bounds = [(0, None)] + [(None, None)] * (len(prior) - 1)
    slopes = scipy.optimize.minimize(cost, prior, jac=True, bounds=bounds).x
    low, high = clues.min(0), np.where(prior, np.inf, clues.max(0))
    spread = Spread(slopes, np.log(usual) - centre @ slopes, low, high, np.maximum(MOST_VARIANCE, 4 * usual))
    for _ in range(12):  # Once would do, but for the cells that are at the most.
        spread = spread._replace(intercepts=spread.intercepts + np.log(usual / np.mean(spread(clues) ** 2, 0, float)))
    return spread
