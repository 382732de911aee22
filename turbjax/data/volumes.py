"""The paper's preparation of a velocity volume, `(n, n, n, 3)`."""

import itertools

import numpy as np
import scipy.fft

from turbjax.errors import InputError

SIDE = 64


def truncate(component: np.ndarray) -> np.ndarray:
    """Keep the modes with k ≤ 32 of a periodic cube, and give their values on 64³ points."""
    if len(set(component.shape)) != 1 or component.ndim != 3 or len(component) < SIDE:
        raise InputError(f"a snapshot must be a cube of at least {SIDE}³ points, not {component.shape}")
    if len(component) == SIDE:
        return component
    k = np.arange(-SIDE // 2, SIDE // 2 + 1)
    kept = np.ix_(k, k, k[k >= 0])
    # On twice the points the modes ±32 stay apart.
    modes = np.zeros((2 * SIDE, 2 * SIDE, SIDE + 1), np.complex64)
    inside = sum(axis**2 for axis in kept) <= (SIDE // 2) ** 2
    modes[kept] = scipy.fft.rfftn(component.astype(np.float32), norm="forward", workers=-1)[kept] * inside
    return scipy.fft.irfftn(modes, norm="forward", workers=-1)[::2, ::2, ::2]


def orientation(velocity: np.ndarray) -> tuple[int, int, int]:
    """Which axes are level, y and x. Files do not say, so the flow settles it.

    It varies least along the axis of rotation. Each component points along the axis that leaves no divergence. And
    y and x are in the order in which cyclones, the stronger vortices, turn from x to y: the other order is a mirror.
    """
    slopes = np.stack([np.roll(velocity, -1, axis) - np.roll(velocity, 1, axis) for axis in range(3)]).astype(float)
    level = int(np.square(slopes).mean((1, 2, 3, 4)).argmin())
    along = min(itertools.permutations(range(3)), key=lambda order: slopes[range(3), ..., order].sum(0).std())
    y, x = (axis for axis in range(3) if axis != level)
    vorticity = slopes[x, ..., along[y]] - slopes[y, ..., along[x]]
    return (level, y, x) if np.mean(vorticity**3) >= 0 else (level, x, y)


def speed(velocity: np.ndarray) -> np.ndarray:
    """‖u‖ over the last axis, which is kept."""
    return np.linalg.norm(velocity.astype(np.float32), axis=-1, keepdims=True)
