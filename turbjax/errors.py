"""Errors that a user can mend."""

import inspect
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

Made = TypeVar("Made")


class InputError(ValueError):
    """Something is wrong with what the user gave, and the message says what."""


class UnsuitableModel(InputError):  # noqa: N818
    """The model was not made for these fields, or for this sampler."""


class LeftUnfilled(UserWarning):
    """Cells that were never measured were taken for land."""


def require_keys(given: Iterable[str], known: Iterable[str], where: str) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise InputError(f"{where} has no key {unknown[0]!r}; it has {', '.join(known)}")


def from_keys(kind: type[Made], given: Mapping[str, Any], where: str) -> Made:
    """An instance of a dataclass, from a part of a config."""
    require_keys(given, inspect.signature(kind).parameters, where)
    return kind(**given)


def require_memory(needed: float, job: str) -> None:
    """Refuse a job that needs more bytes than the machine has, before it allocates them."""
    import psutil  # `turbjax --help` imports this module.

    if needed > (memory := psutil.virtual_memory().total):
        raise InputError(f"{job} needs {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:.0f}; work in parts")


def require_count(value: object, name: str, least: int = 1, most: int = 2**31 - 1) -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def require_minutes(minutes: object) -> float:
    if not isinstance(minutes, numbers.Real) or not 0 < float(minutes) < math.inf:
        raise InputError(f"minutes must be positive, not {minutes!r}")
    return float(minutes)
