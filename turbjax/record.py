"""What a user gives `fill` or `train`, checked and in one form, and what `fill` gives back."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from turbjax import labelled
from turbjax.auto.report import Report
from turbjax.data.augment import SYMMETRIES
from turbjax.errors import InputError
from turbjax.types import as_batch, as_mask


@dataclasses.dataclass(frozen=True)
class Record:
    """A user's fields, `(n, y, x, component)` with NaN in the gaps, and what they said about them.

    Attributes:
        settled: They said what is land, or asked for everything to be filled.
        vector: The first two components are u and v.
    """

    batch: np.ndarray
    excluded: np.ndarray
    settled: bool
    times: Any
    periodic: bool | str
    symmetries: tuple[str, ...]
    vector: bool

    @property
    def turns(self) -> bool:
        return self.vector and bool(self.symmetries)


@dataclasses.dataclass(frozen=True)
class Filled:
    """Use `mean` for point values, and `samples` for statistics: the mean is smoother than any real field.

    Attributes:
        samples: The members, on a new leading axis.
        mean: The expected field. For a model of periodic planes, it is the members' average.
        std: Its expected error, and zero where measured. For such a model, it is the members' unbiased standard
            deviation, which is NaN in the gap of a single member.
        gap: True where a value was filled in.
        report: The scores on hidden cells and the expected error, unless such a model filled it or it had no gap.
    """

    samples: Any
    mean: Any
    std: Any
    gap: Any
    report: Report | None = None

    @classmethod
    def blank(cls, batch: np.ndarray, excluded: np.ndarray, members: int) -> "Filled":
        """The measurements, with NaN where a fill belongs."""
        mean = np.where(excluded[..., None], np.nan, batch)
        std = np.where(np.isnan(mean), np.nan, np.zeros_like(mean))
        return cls(np.repeat(mean[None], members, 0), mean, std, np.isnan(mean) & ~excluded[..., None])


def _declared(symmetries: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(filter(None, symmetries.split(",")) if isinstance(symmetries, str) else symmetries)
    if unknown := [name for name in names if name not in SYMMETRIES]:
        raise InputError(f"unknown symmetry {unknown[0]!r}; choose from {', '.join(SYMMETRIES)}")
    return names


def _numbers(fields: Any) -> np.ndarray:
    try:
        array = np.ma.asarray(fields)
    except ValueError as error:
        raise InputError(f"the fields do not form one array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"the fields must be real numbers, not {array.dtype}")
    return np.ma.filled(array if array.dtype.kind == "f" else array.astype(float), np.nan)


def gather(
    fields: Any, exclude: Any, times: Any, periodic: bool | str, symmetries: Sequence[str], settled: bool = False
) -> tuple[labelled.Plain, Record]:
    plain = labelled.plain(fields, exclude) if labelled.is_labelled(fields) else labelled.Plain(fields, exclude)
    plain = plain._replace(values=_numbers(plain.values))
    batch = as_batch(plain.values)
    excluded = as_mask(False if plain.exclude is None else plain.exclude, batch.shape[:3], "exclude")
    if (np.isinf(batch).any(-1) & ~excluded).any():
        raise InputError("the fields hold infinities; mark a gap with NaN")
    if (np.isnan(batch).any(-1) | excluded).all():
        raise InputError("no cell is measured; to draw fields from nothing, use turbjax.generate")
    vector = batch.shape[-1] > 1 and plain.names[:2] in ((), ("u", "v"))
    times, settled = plain.times if times is None else times, settled or plain.exclude is not None
    return plain, Record(batch, excluded, settled, times, periodic or plain.periodic, _declared(symmetries), vector)
