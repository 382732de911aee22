"""A file's contents before any are chosen: what the table reader and the binary readers have in common."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from turbjax.io.dialects import Dialect


@dataclasses.dataclass(frozen=True)
class Variable:
    """An array that is loaded only if it is wanted. `dims` is empty where the file does not name the axes."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, values: np.ndarray, dims: tuple[str, ...] = (), **attrs: Any) -> "Variable":
        return cls(values.shape, lambda: values, dims, {name: value for name, value in attrs.items() if value})

    @property
    def rank(self) -> int:
        """The number of axes longer than one."""
        return sum(size > 1 for size in self.shape)


@dataclasses.dataclass(frozen=True)
class Source:
    """
    Attributes:
        time_last: MATLAB's habit for a series; everyone else puts time first.
        axes, attrs: What a simulation of our own says of its fields.
    """

    variables: dict[str, Variable]
    dialect: Dialect
    time_last: bool = False
    axes: str = ""
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
