"""From a user's arrays to a `Series`: the scale, the order in time, stray values, and land that nobody declared."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from turbjax import holdout, parallel
from turbjax.errors import InputError
from turbjax.io import outliers
from turbjax.model import Scaling
from turbjax.series import Series

SMALLEST_SIDE = 4
LAND_FRAMES, LAND_CELLS = 30, 5


class Intake(NamedTuple):
    """`series` holds the user's frames in the given `order`. `notes` tells what was decided for them."""

    series: Series
    scaling: Scaling
    order: np.ndarray
    notes: list[str]


def wrapping(periodic: bool | str) -> tuple[bool, bool]:
    axes = "yx" * periodic if isinstance(periodic, bool | np.bool_) else str(periodic).lower()
    if set(axes) - set("yx"):
        raise InputError(f"periodic must be True, False, or the axes that wrap round, as in 'x'; not {periodic!r}")
    return "y" in axes, "x" in axes


def _clock(times: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The order of the frames, and their times in that order, in units of the usual step."""
    times = np.arange(count) if times is None else np.asarray(times)
    if times.shape != (count,) or times.dtype.kind not in "fiuMm" or not np.isfinite(times).all():
        raise InputError(f"times must be {count} finite numbers or dates, one for each frame")
    order = np.argsort(times, kind="stable")
    steps = np.diff(times[order]).astype(float)
    usual = np.median(steps[steps > 0]) if steps.any() else 1.0
    return order, np.append(0, np.cumsum(np.maximum(steps / usual, 0.01)))


def _strays(batch: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """What the median test finds, where it is off by half the range of the rest.

    Less than that spoils nothing, and is mostly real: the test also finds coasts, walls and thin shear layers.
    """

    def in_frame(frame: int) -> np.ndarray:
        planes = np.moveaxis(np.where(measured[frame, ..., None], batch[frame], np.nan), -1, 0)
        return np.stack([outliers.excess(plane) for plane in planes], -1)

    excess = np.stack(list(parallel.on_threads(in_frame, range(len(batch)))))
    rest = batch[measured & ~excess.any(-1)]
    if not len(rest):
        return np.zeros_like(measured)
    low, high = np.quantile(rest[:: max(1, len(rest) // 200_000)].astype(float), (0.005, 0.995), axis=0)
    return (excess > (high - low) / 2).any(-1)


def _scaling(values: np.ndarray, vector: bool) -> Scaling:
    """A constant component, such as an idle w, is kept out of the way with any scale."""
    varies = values.max(0) > values.min(0)
    if not varies.any():
        raise InputError("the measured values are all the same, so there is nothing to learn from")
    offset, scale = np.where(varies, values.mean(0, dtype=float), values[0]), values.astype(float).std(0)
    if vector:
        offset[:2], scale[:2] = Scaling.for_vector(offset, scale)
    return Scaling(tuple(offset.tolist()), tuple(np.where(varies | vector & (scale > 0), scale, 1).tolist()))


def take(
    batch: np.ndarray,
    excluded: np.ndarray,
    times: Any,
    periodic: bool | str,
    scaling: Scaling | None = None,
    vector: bool = False,
) -> Intake:
    """`batch` is `(n, y, x, component)` with NaN in its gaps. Without a `scaling`, it gives its own."""
    if min(batch.shape[1:3]) < SMALLEST_SIDE:
        raise InputError(
            f"fields of {batch.shape[1]} × {batch.shape[2]} cells are too small: each side needs {SMALLEST_SIDE}. "
            "An array is read as (y, x), (n, y, x) or (n, y, x, component)"
        )
    order, times = _clock(times, len(batch))
    batch, excluded = batch[order], excluded[order]
    measured = ~np.isnan(batch).any(-1) & ~excluded
    strays = _strays(batch, measured)
    measured &= ~strays
    scaling = scaling or _scaling(batch[measured], vector)
    values = scaling.standardise(np.where(measured[..., None], batch, np.array(scaling.offset)))
    notes = [f"{strays.sum():,} outliers are kept as measured, but nothing was learnt or filled from them"]
    series = Series(values, measured, excluded, times, wrapping(periodic))
    return Intake(series, scaling, order, notes if strays.any() else [])


def unseen_regions(series: Series) -> np.ndarray:
    """`(y, x)`: what is missing from every frame and may be land, or may be a shadow. A dead vector is neither."""
    labels, _ = scipy.ndimage.label(series.gap.any(0) & holdout.never_measured(series), np.ones((3, 3)))
    return (labels > 0) & (np.bincount(labels.ravel()) >= LAND_CELLS)[labels]


def without_land(series: Series) -> tuple[Series, np.ndarray]:
    """In a long series whose other gaps move, what is never seen is taken for land, and excluded."""
    others_move = (series.gap & ~holdout.never_measured(series)).any()
    land = unseen_regions(series) & (len(series) >= LAND_FRAMES and others_move)
    return dataclasses.replace(series, excluded=series.excluded | land), land
