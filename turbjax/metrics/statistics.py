"""Statistics of fields whose last two axes are `(y, x)`."""

import numpy as np
import scipy.fft
import scipy.special

BINS = 100
SEPARATIONS = (1, 2, 4, 8, 16, 32)


def neighbour(fields: np.ndarray, offset: int, periodic: bool = True) -> np.ndarray:
    """The value `offset` cells along x. Past the edge it wraps round, or else is NaN."""
    moved = np.roll(fields, -offset, -1)
    if not periodic:
        moved[..., slice(-offset, None) if offset > 0 else slice(-offset)] = np.nan
    return moved


def gradient(fields: np.ndarray, periodic: bool = True) -> np.ndarray:
    """∂/∂x by central differences, per cell."""
    return (neighbour(fields, 1, periodic) - neighbour(fields, -1, periodic)) / 2


def spectrum(fields: np.ndarray) -> np.ndarray:
    """E(k): the sum of ½⟨û û*⟩ over k ≤ ‖k‖ < k + 1. The shells sum to half the mean square."""
    rows, columns = fields.shape[-2:]
    modes = scipy.fft.rfft2(fields.reshape(-1, rows, columns), norm="forward")
    across, down = np.arange(modes.shape[-1]), np.minimum(np.arange(rows), rows - np.arange(rows))
    stands_for = np.where((across == 0) | (2 * across == columns), 1, 2)
    energy = (modes.real**2 + modes.imag**2).mean(0) * stands_for / 2
    return np.bincount(np.sqrt(down[:, None] ** 2 + across**2).astype(int).ravel(), energy.ravel())


def increment_moments(fields: np.ndarray, gap: np.ndarray, periodic: bool = True) -> np.ndarray:
    """For each of `SEPARATIONS`, the sums of δu⁰, δu² and δu⁴ over pairs with an end in the gap."""
    moments = np.zeros((3, len(SEPARATIONS)))
    for column, separation in enumerate(SEPARATIONS):
        squares = (neighbour(fields, separation, periodic) - fields)[gap | np.roll(gap, -separation, -1)] ** 2
        if np.isnan(squares.sum()):
            squares = squares[~np.isnan(squares)]
        moments[:, column] = squares.size, squares.sum(), np.square(squares).sum()
    return moments


def flatness(moments: np.ndarray) -> np.ndarray:
    """⟨δu⁴⟩ / ⟨δu²⟩² from `increment_moments`."""
    return moments[0] * moments[2] / moments[1] ** 2


def histogram(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Counts in `BINS` equal bins from `low` to `high`, and in one more on either side for all beyond."""
    inside = ((values - low) * (BINS / ((high - low) or 1))).clip(0, BINS - 1).astype(np.intp)
    return np.bincount(inside + (values >= low) + (values > high), minlength=BINS + 2)


def js_divergence(first: np.ndarray, second: np.ndarray) -> float:
    """½KL(P‖M) + ½KL(Q‖M) with M = (P + Q)/2, in nats, from two histograms."""
    p, q = first / first.sum(), second / second.sum()
    return float((scipy.special.rel_entr(p, (p + q) / 2) + scipy.special.rel_entr(q, (p + q) / 2)).sum() / 2)
