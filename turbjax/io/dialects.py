"""What each program means by its flags and markers."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np


class Flag(NamedTuple):
    """From a flag's values to the cells that are gaps, and those that are excluded."""

    gap: Callable[[np.ndarray], np.ndarray] = lambda values: np.zeros(values.shape, bool)
    excluded: Callable[[np.ndarray], np.ndarray] = lambda values: np.zeros(values.shape, bool)


@dataclasses.dataclass(frozen=True)
class Dialect:
    """
    Attributes:
        signature: A pattern found in a table's header, or among a binary file's variable names.
        flags: By `names.key` of the column or variable.
        marker: A value that stands for a missing one.
        zero_is_gap: Missing vectors are written as zeros.
        headings: A pattern for a header that names no columns, and the headings that it stands for, by their number.
        last_is_mean: The last frame is the mean of the others.
    """

    name: str
    signature: str = ""
    flags: Mapping[str, Flag] = dataclasses.field(default_factory=dict)
    marker: float = np.nan
    zero_is_gap: bool = False
    headings: tuple[str, Mapping[int, str]] | None = None
    last_is_mean: bool = False


def _bits(values: np.ndarray, mask: int) -> np.ndarray:
    return np.nan_to_num(values).astype(int) & mask != 0


_PIVLAB = Flag(gap=lambda kind: ~np.isin(kind, (1, 3)), excluded=lambda kind: kind == 0)
_DAVIS_COLUMNS = {
    3: r"x [\1];y [\2];value [\3]",
    4: r"x [\1];y [\2];u [\3];v [\3]",
    5: r"x [\1];y [\2];u [\3];v [\3];w [\3]",
    6: r"x [\1];y [\2];z;u [\3];v [\3];w [\3]",
}

DIALECTS = (
    Dialect(
        "TSI Insight",
        r"\bCHC\b",
        {"chc": Flag(gap=lambda code: ~(code > 0) | (code == 4), excluded=lambda code: code == -2)},
        marker=9.99e9,
    ),
    Dialect(
        "DaVis",
        r"#\s*DaVis",
        zero_is_gap=True,
        headings=(r'DaVis[^"\n]*"+[^"]*"+\W+?"+([^"]*)"+\W+?"+[^"]*"+\W+?"+([^"]*)"+.*"([^"\s,;]+)"', _DAVIS_COLUMNS),
    ),
    Dialect("DaVis Tecplot", r"\bisValid\b", {"isvalid": Flag(gap=lambda valid: valid == 0)}),
    Dialect(
        "PIVlab",
        r"PIVlab|Vector.type|\btypevector",
        {"vectortype": _PIVLAB, "typevectororiginal": _PIVLAB, "typevectorfiltered": _PIVLAB},
    ),
    Dialect(
        "PIVview",
        r"PIVview|\bpiv_flags\b",
        {
            "flag": Flag(gap=lambda status: ~np.isin(status, (3, 4))),
            "pivflags": Flag(
                gap=lambda bits: ~_bits(bits, 1) | _bits(bits, 4 | 8 | 32), excluded=lambda bits: _bits(bits, 2)
            ),
        },
    ),
    Dialect(
        "OpenPIV",
        r"(?m)^(?=.*\bflags\b)(?=.*\bmask\b)(?=.*\bx\b)(?=.*\bu\b)",
        {"flags": Flag(gap=lambda flags: flags != 0), "mask": Flag(excluded=lambda mask: mask != 0)},
    ),
    Dialect("OpenPIV spatial toolbox", r"(?s)^(?=.*\buf\b)(?=.*\bvf\b)", last_is_mean=True),
    Dialect("Tecplot", r"\bVARIABLES\s*="),
)


def recognise(text: str, otherwise: str) -> Dialect:
    return next((each for each in DIALECTS if re.search(each.signature, text, re.IGNORECASE)), Dialect(otherwise))
