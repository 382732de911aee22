"""Working on a large array in overlapping tiles, so that memory is bounded and no seam shows."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Tile(NamedTuple):
    """For each axis, the cells that it covers, and their weights, which fade out where another tile takes over."""

    cells: tuple[np.ndarray, ...]
    weights: tuple[np.ndarray, ...]

    def of(self, array: np.ndarray) -> np.ndarray:
        if all(cells[-1] - cells[0] == len(cells) - 1 for cells in self.cells):
            return array[tuple(slice(cells[0], cells[-1] + 1) for cells in self.cells)]
        return array[np.ix_(*self.cells)]

    @property
    def weight(self) -> np.ndarray:
        return functools.reduce(np.multiply, np.ix_(*self.weights))


def _along(length: int, most: int, overlap: int, wraps: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tiles of equal size on one axis, with weights that sum to one in every cell."""
    span = length + overlap * wraps
    count = max(1, -(-(span - overlap) // (most - overlap)))
    size = -(-(span + (count - 1) * overlap) // count)
    starts = np.linspace(0, span - size, count).round().astype(int)
    # The outermost cells of a tile know least, so they have next to no say.
    fade = np.sin(np.pi / 2 * np.minimum((np.arange(size) + 0.5) / max(overlap, 1), 1)) ** 6
    tiles = []
    for start in starts:
        rising = fade if wraps or start else np.ones(size)
        falling = fade[::-1] if wraps or start + size < length else np.ones(size)
        tiles.append(((start + np.arange(size)) % length, rising * falling))
    total = np.bincount(*map(np.concatenate, zip(*tiles, strict=True)))
    return [(cells, (weight / total[cells]).astype(np.float32)) for cells, weight in tiles]


def cover(shape: Sequence[int], most: Sequence[int], overlap: Sequence[int], wraps: Sequence[bool]) -> list[Tile]:
    """Tiles of one shape, at most `most` cells long, over the leading axes of an array."""
    axes = itertools.starmap(_along, zip(shape, most, overlap, wraps, strict=False))
    return [Tile(*zip(*parts, strict=True)) for parts in itertools.product(*axes)]


def add(total: np.ndarray, tile: Tile, values: np.ndarray) -> None:
    """Add a tile's share of its `values` to `total`."""
    weighted = values * tile.weight.reshape(*values.shape[: len(tile.cells)], *[1] * (values.ndim - len(tile.cells)))
    if np.may_share_memory(view := tile.of(total), total):
        view += weighted
    else:
        np.add.at(total, np.ix_(*tile.cells), weighted)


def blend(
    work: Callable[[Tile], np.ndarray],
    tiles: Sequence[Tile],
    shape: tuple[int, ...],
    each: Callable[..., Iterable] = map,
) -> np.ndarray:
    """Join what `work` gives for each tile into one array of `shape`. `each` is `map`, or a parallel one."""
    total = np.zeros(shape, np.float32)
    for tile, values in zip(tiles, each(work, tiles), strict=True):
        add(total, tile, values)
    return total
