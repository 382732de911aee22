"""The smoothest surface through each frame's measurements: it minimises the squared Laplacian."""

import functools

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg

from turbjax import parallel, tiles
from turbjax.series import Series

MOST_UNKNOWNS = 70_000
"""A direct solve grows faster than its size, so a larger one is split."""
TILE, OVERLAP, DEEP = 256, 64, 16
RIDGE = 1e-9
"""It brings a region that no measurement touches to the mean."""


def biharmonic(series: Series) -> np.ndarray:
    def fill(frame: int) -> np.ndarray:
        return inpaint(series.values[frame], series.gap[frame], series.excluded[frame], series.periodic)

    filled = np.empty_like(series.values)
    for frame, plane in enumerate(parallel.on_threads(fill, range(len(series)))):
        filled[frame] = plane
    return filled


def inpaint(values: np.ndarray, gap: np.ndarray, excluded: np.ndarray, periodic: tuple[bool, bool]) -> np.ndarray:
    """One frame. Nothing flows across its edges, or through excluded cells."""
    if not gap.any() or (gap | excluded).all():
        return values
    if gap.sum() <= MOST_UNKNOWNS:
        return _solve(values, gap, excluded, periodic)
    # Cells far from any measurement are smooth enough for a coarser grid, and then hold the tiles together.
    deep = gap & (scipy.ndimage.distance_transform_edt(gap | excluded) > DEEP)
    if deep.any():
        values, gap = np.where(deep[..., None], _coarse(values, gap, excluded, periodic), values), gap & ~deep
    parts = tiles.cover(gap.shape, (TILE, TILE), (OVERLAP, OVERLAP), periodic)
    return tiles.blend(
        lambda tile: _solve(tile.of(values), tile.of(gap), tile.of(excluded), (False, False)), parts, values.shape
    )


def _coarse(values: np.ndarray, gap: np.ndarray, excluded: np.ndarray, periodic: tuple[bool, bool]) -> np.ndarray:
    def halved(array: np.ndarray) -> np.ndarray:
        for axis in (0, 1):
            array = np.add.reduceat(array, np.arange(0, array.shape[axis], 2), axis, np.float32)
        return array

    count, outside = halved(~gap & ~excluded), halved(~excluded) == 0
    coarse = inpaint(halved(values) / np.maximum(count, 1)[..., None], (count == 0) & ~outside, outside, periodic)
    return scipy.ndimage.zoom(coarse, (2, 2, 1), order=1, mode="nearest", grid_mode=True)[: len(gap), : len(gap[0])]


@functools.lru_cache(maxsize=4)
def _laplacian(shape: tuple[int, ...], excluded: bytes, periodic: tuple[bool, bool]) -> scipy.sparse.csc_array:
    cells = np.arange(shape[0] * shape[1]).reshape(shape)
    pairs = [np.stack([cells, np.roll(cells, 1, axis)]) for axis in (0, 1)]
    pairs = [pairs[0][:, 1 - periodic[0] :], pairs[1][:, :, 1 - periodic[1] :]]
    ends = np.concatenate([pair.reshape(2, -1) for pair in pairs], 1)
    ends = ends[:, ~np.frombuffer(excluded, bool)[ends].any(0)]
    links = scipy.sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (cells.size, cells.size))
    return scipy.sparse.csc_array(scipy.sparse.csgraph.laplacian(links + links.T))


def _solve(values: np.ndarray, gap: np.ndarray, excluded: np.ndarray, periodic: tuple[bool, bool]) -> np.ndarray:
    if not gap.any():
        return values
    laplacian, unknown = _laplacian(gap.shape, excluded.tobytes(), periodic), np.flatnonzero(gap)
    flat, free = values.reshape(gap.size, -1).astype(float), laplacian[:, unknown]
    flat[unknown] = 0
    system = (free.T @ free + RIDGE * scipy.sparse.eye_array(len(unknown))).tocsc()
    factors = scipy.sparse.linalg.splu(system, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    flat[unknown] = factors.solve(-(free.T @ (laplacian @ flat)))
    return flat.reshape(values.shape).astype(np.float32)
