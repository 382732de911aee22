"""Gappy POD as DINEOF does it (Beckers and Rixen, 2003): refill the gaps from a truncated SVD, at a growing rank."""

import itertools
from collections.abc import Iterator

import numpy as np

from turbjax.series import Series

RANKS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90)
PASSES = 5


def _ladder(series: Series) -> Iterator[tuple[int, np.ndarray]]:
    """Each rank, and the fill that it ends with, which the next rank overwrites."""
    matrix = series.values.reshape(len(series), -1).copy()
    missing = np.broadcast_to(~series.measured[..., None], series.values.shape).reshape(matrix.shape)
    random, modes = np.random.default_rng(0), matrix[:0]
    for rank in itertools.takewhile(lambda rank: rank <= max(1, min(matrix.shape) // 2), RANKS):
        modes = np.concatenate([modes, random.standard_normal((rank - len(modes), matrix.shape[1]), np.float32)])
        for _ in range(PASSES):
            # The matrix changes little from pass to pass, so one step of subspace iteration keeps up with its SVD.
            basis = np.linalg.qr(matrix @ modes.T)[0]
            modes = basis.T @ matrix
            np.copyto(matrix, basis @ modes, where=missing)
        yield rank, matrix.reshape(series.values.shape)


def best_rank(series: Series, hidden: np.ndarray) -> int:
    """The rank that best restores the `hidden` cells."""
    errors: dict[int, float] = {}
    for rank, filled in _ladder(series.without(hidden)):
        errors[rank] = np.sum((filled[hidden] - series.values[hidden]) ** 2)
        if min(errors, key=errors.__getitem__) not in list(errors)[-2:]:
            break
    return min(errors, key=errors.__getitem__)


def dineof(series: Series, smooth: np.ndarray, rank: int) -> np.ndarray:
    """No mode knows a cell that was never measured, so that takes `smooth`'s value."""
    filled = next(filled for reached, filled in _ladder(series) if reached == rank)
    return np.where(series.measured[..., None].any(0), filled, smooth)
