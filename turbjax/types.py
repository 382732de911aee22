"""The nouns that every layer shares."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from turbjax.errors import InputError

Key: TypeAlias = jax.Array
Field: TypeAlias = jax.Array
"""One field, `(y, x, component)`."""
Mask: TypeAlias = jax.Array
"""`(y, x)` booleans."""
Tree: TypeAlias = Any
"""Nested containers of arrays."""


@jax.tree_util.register_pytree_node_class
class Observation:
    """Fields whose gaps were erased on construction, so that no method can see the truth.

    It is built for a batch. Inside a sampler the leading axis is gone, and it holds one field.

    Attributes:
        values: `(n, y, x, component)`, zero wherever nothing was measured.
        gap: `(n, y, x)`, True in the cells to fill.
        excluded: `(n, y, x)`, True in cells that are neither measured nor to be filled.
        index: `(n,)`, each field's place in the whole job. With the key, it fixes the field's noise.
    """

    values: Any
    gap: Any
    excluded: Any
    index: Any

    def __init__(self, fields: np.ndarray, gap: Any = False, excluded: Any = False, first: int = 0) -> None:
        """Erase `gap` and `excluded` from `fields`. A cell with a NaN component is a gap too."""
        if fields.ndim != 4:
            raise InputError(f"an observation takes fields of shape (n, y, x, component), not {fields.shape}")
        cells = fields.shape[:-1]
        self.excluded = as_mask(excluded, cells, "exclude")
        self.gap = (as_mask(gap, cells, "gap") | np.isnan(fields).any(-1)) & ~self.excluded
        self.values = np.where(self.unknown[..., None], 0, fields)
        self.index = np.arange(first, first + len(fields))

    @property
    def unknown(self) -> Any:
        """True wherever nothing was measured."""
        return self.gap | self.excluded

    def paste(self, fields: Field) -> Field:
        """`fields`, with the measurements in place."""
        return jnp.where(self.unknown[..., None], fields, self.values)

    def take(self, chosen: np.ndarray | slice | int) -> Self:
        """Some of the fields, with the indices that they had. A single number gives what a sampler sees."""
        return jax.tree.map(lambda leaf: leaf[chosen], self)

    def transformed(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The same cells, with `change` applied to the measured values."""
        values = np.where(self.unknown[..., None], 0, change(self.values))
        return self.tree_unflatten(None, (values, self.gap, self.excluded, self.index))

    def complete(self, samples: np.ndarray) -> np.ndarray:
        """Put the measurements into `samples` bit for bit, and NaN into the excluded cells. It works in place."""
        np.copyto(samples, self.values, where=~self.unknown[..., None])
        np.copyto(samples, np.nan, where=self.excluded[..., None])
        return samples

    def tree_flatten(self) -> tuple[tuple[Any, ...], None]:
        return (self.values, self.gap, self.excluded, self.index), None

    @classmethod
    def tree_unflatten(cls, _: None, leaves: tuple[Any, ...]) -> Self:
        observation = object.__new__(cls)
        observation.values, observation.gap, observation.excluded, observation.index = leaves
        return observation


Reconstructor: TypeAlias = Callable[[Key, Observation], np.ndarray]
"""Gives whole fields in the observation's units, `(member, n, y, x, component)`. One answer is one member."""


def as_mask(mask: Any, cells: tuple[int, ...], name: str) -> np.ndarray:
    """Spread a scalar, `(y, x)` or `(n, y, x)` mask over `cells`, which is `(n, y, x)`."""
    mask = np.asarray(mask)
    if mask.shape not in ((), cells[1:], cells):
        raise InputError(f"{name} has shape {mask.shape}, but the fields need {cells[1:]} or {cells}")
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise InputError(f"{name} must hold only True and False")
    return np.broadcast_to(mask.astype(bool, copy=False), cells)


def as_batch(fields: np.ndarray) -> np.ndarray:
    """View `(y, x)`, `(n, y, x)` or `(n, y, x, component)` as the last of these."""
    if not 2 <= fields.ndim <= 4 or not fields.size:
        raise InputError(f"fields must be (y, x), (n, y, x) or (n, y, x, component) and not empty; got {fields.shape}")
    return fields[None, ..., None] if fields.ndim == 2 else fields.reshape(*fields.shape[:3], -1)
