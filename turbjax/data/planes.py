"""Complete planes of a simulation, split by time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from turbjax.errors import InputError, require_count


class Planes(NamedTuple):
    """`fields` is `(n, y, x, component)`. `snapshot` is `(n,)`, rises with time, and tells which planes are alike."""

    fields: np.ndarray
    snapshot: np.ndarray

    @classmethod
    def join(cls, parts: Iterable["Planes"]) -> "Planes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: np.ndarray | slice) -> "Planes":
        return Planes(self.fields[chosen], self.snapshot[chosen])


class DataSet(NamedTuple):
    """No snapshot is in two parts. `power` is the training set's mean spectrum, about its mean, in physical units."""

    train: Planes
    validation: Planes
    test: Planes
    power: np.ndarray


def rows(planes: Planes, numbers: np.ndarray, seed: int) -> np.ndarray:
    """Which planes `shifted` takes."""
    if not len(planes.fields):
        raise InputError("the data set has no planes in this part")
    seed = require_count(seed, "seed", 0)
    order = np.random.default_rng(seed).permutation(len(planes.fields))
    order = order[np.argsort(planes.snapshot[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(planes.snapshot[order], planes.snapshot[order])
    return order[np.argsort(rank, kind="stable")][numbers % len(order)]


def shifted(planes: Planes, numbers: np.ndarray, seed: int) -> Planes:
    """Members `numbers` of an endless series of randomly shifted planes, each fixed by the seed and its number alone.

    The series takes the snapshots in turn, and uses every plane before it repeats one.
    """
    chosen = planes.take(rows(planes, numbers, seed))
    for field, number in zip(chosen.fields, numbers, strict=True):
        down, across = np.random.default_rng([seed, number]).integers(field.shape[:2]).tolist()
        # This is np.roll, which takes several times as long on one small plane.
        rolled = np.concatenate([field[-down:], field[:-down]])
        np.concatenate([rolled[:, -across:], rolled[:, :-across]], 1, out=field)
    return chosen
