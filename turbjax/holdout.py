"""Hiding measured cells in the shapes of the data's own gaps, so that fills can be scored on them.

Lone cells would flatter every method: a cell in a large gap is far from any measurement, and neighbouring PIV windows
overlap. So whole gaps are moved in space and time, and one that lasts over several frames lasts as long when hidden.
"""

import numpy as np
import scipy

from turbjax.series import Series

MOVES = 40
MOST = 0.4
"""One large gap is cut down to this share of the measurements."""


def blank_frames(series: Series) -> np.ndarray:
    return np.logical_not(series.measured.any((1, 2)))


def never_measured(series: Series) -> np.ndarray:
    return np.logical_not(series.measured.any(0))


def _tracks(gap: np.ndarray) -> np.ndarray:
    """A number from 1 for each connected gap, which it keeps in the next frame if it mostly stays in place."""
    tracks, count = np.zeros(gap.shape, np.int32), 0
    for frame, plane in enumerate(gap):
        labels, found = scipy.ndimage.label(plane, np.ones((3, 3)))
        numbers = np.append(0, count + 1 + np.arange(found))
        if frame and (both := plane & gap[frame - 1]).any():
            packed = labels[both].astype(np.int64) << 32 | tracks[frame - 1][both]
            pairs, overlap = np.unique(packed, return_counts=True)
            now, earlier = pairs >> 32, pairs & 0xFFFFFFFF
            known, sizes = np.unique(tracks[frame - 1][gap[frame - 1]], return_counts=True)
            larger = np.maximum(np.bincount(labels.ravel())[now], sizes[np.searchsorted(known, earlier)])
            numbers[now[overlap > 0.6 * larger]] = earlier[overlap > 0.6 * larger]
        tracks[frame], count = numbers[labels], count + found
    return tracks


def _moved(random: np.random.Generator, gap: np.ndarray, free: np.ndarray, wanted: float, most: float) -> np.ndarray:
    """About `wanted` of the `free` cells, under randomly chosen and moved tracks of `gap`."""
    tracks, hidden = _tracks(gap), np.zeros_like(gap)
    for _ in range(MOVES):
        moved = np.roll(tracks, random.integers(gap.shape), (0, 1, 2)) * (free & ~hidden)
        sizes, lacking = np.bincount(moved.ravel(), minlength=2), wanted - hidden.sum()
        order = 1 + random.permutation(len(sizes) - 1)
        chosen = np.zeros(len(sizes), bool)
        chosen[order[: 1 + np.searchsorted(np.cumsum(sizes[order]), lacking)]] = True
        hidden |= chosen[moved]
        if hidden.sum() >= wanted:
            break
    if hidden.sum() > most:
        along = np.tensordot(random.normal(size=2), np.indices(gap.shape[1:]), 1)
        hidden &= along < np.quantile(np.broadcast_to(along, gap.shape)[hidden], most / hidden.sum())
    return hidden


def like_gaps(random: np.random.Generator, series: Series, share: float) -> np.ndarray:
    """`(n, y, x)`: about `share` of the measured cells. Each kind of gap that the series has is among them."""
    blank, never = blank_frames(series)[:, None, None], never_measured(series)
    kinds = [series.gap & ~blank & ~never, series.gap & ~blank & never]
    whole = (blank & series.gap).any() and (~blank).sum() >= 3
    sizes = np.array([kind.sum() for kind in (*kinds, series.gap & blank & whole)], float)
    if not sizes.any():
        return clouds(random, series, share)
    shares = np.where(sizes > 0, np.maximum(sizes / sizes.sum(), 0.15), 0)
    shares *= share / shares.sum()
    hidden, total = np.zeros_like(series.measured), series.measured.sum()
    for kind, part in zip(kinds, shares, strict=False):
        if part:
            hidden |= _moved(random, kind, series.measured, part * total, MOST * total * part / share)
    if whole:
        hidden |= series.measured & _moved(random, blank, ~blank, shares[2] * (~blank).sum(), np.inf)
    return hidden


def clouds(random: np.random.Generator, series: Series, share: float) -> np.ndarray:
    """Blobs of many sizes, for data that has no gaps to copy."""
    hidden = np.empty_like(series.measured)
    for frame in hidden:
        width = np.exp(random.uniform(-1, np.log(np.clip(min(frame.shape) / 8, 1, 6))))
        smooth = scipy.ndimage.gaussian_filter(random.standard_normal(frame.shape, np.float32), width, mode="wrap")
        frame[...] = smooth < np.quantile(smooth, share)
    return hidden & series.measured
