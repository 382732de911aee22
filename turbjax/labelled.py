"""Carrying xarray's labels round a computation on plain arrays."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from turbjax.errors import InputError
from turbjax.types import as_mask

MEMBER = "sample"


def is_labelled(fields: Any) -> bool:
    # Whoever holds an xarray object has imported xarray, which is too slow to import for everyone else.
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(fields, xarray.DataArray | xarray.Dataset)


def _order(array: Any) -> tuple[str, ...]:
    """Axes named y and x go where the array convention has them: a transpose would mirror the flow."""
    names = {str(name).lower(): name for name in array.dims}
    if not {"y", "x"} <= set(names):
        return array.dims
    others = [name for name in array.dims if name not in (names["y"], names["x"])]
    return (*others[:1], names["y"], names["x"], *others[1:])


class Plain(NamedTuple):
    """An xarray object as plain arrays, with y and x rising. The variables of a Dataset are the components.

    Attributes:
        exclude: The user's mask and the object's own, or None if neither says anything.
        label: Gives a result the object's labels, after the names of any leading axes.
    """

    values: np.ndarray
    exclude: Any
    times: Any = None
    names: tuple[str, ...] = ()
    periodic: str = ""
    label: Callable[..., Any] = lambda result, *leading: result


def plain(fields: Any, exclude: Any) -> Plain:
    import xarray

    arrays = list(fields.data_vars.values()) if isinstance(fields, xarray.Dataset) else [fields]
    if not arrays or any(set(array.dims) != set(arrays[0].dims) for array in arrays) or MEMBER in arrays[0].dims:
        raise InputError(f"the variables must all have the same dimensions, and none named {MEMBER!r}")
    order = _order(arrays[0])
    # An axis that runs backwards is a mirror too.
    indexes = arrays[0].indexes
    falling = {
        name: slice(None, None, -1)
        for name in order
        if str(name).lower() in ("y", "x") and name in indexes and indexes[name].is_monotonic_decreasing
    }
    arrays = [array.isel(falling) for array in arrays]
    values = [array.transpose(*order).values for array in arrays]
    declared, own = exclude is not None, fields.coords.get("excluded")
    plane = order[:2] if len(order) == 2 else order[1:3]
    if exclude is not None and not isinstance(exclude, xarray.DataArray):
        exclude = xarray.DataArray(
            as_mask(exclude, (1, *(fields.sizes[name] for name in plane)), "exclude")[0], dims=plane
        )
    masks = [mask.isel(falling, missing_dims="ignore") for mask in (exclude, own) if mask is not None]
    exclude = functools.reduce(np.logical_or, (mask.transpose(*_order(mask)).values for mask in masks), False)
    stacked = values[0] if len(values) == 1 else np.stack(values, -1).reshape(-1, *values[0].shape[-2:], len(values))

    def label(result: np.ndarray, *leading: str) -> Any:
        parts = np.moveaxis(result.reshape(*result.shape[: len(leading)], *values[0].shape, len(arrays)), -1, 0)
        labelled = [
            xarray.DataArray(part, array.coords, leading + order, array.name, dict(array.attrs)).transpose(
                ..., *array.dims
            )
            for part, array in zip(parts, arrays, strict=True)
        ]
        labelled = [array.isel(falling) for array in labelled]
        if isinstance(fields, xarray.Dataset):
            return fields.assign({array.name: array for array in labelled})
        return labelled[0]

    clock = indexes.get(order[0]) if len(order) > 2 else None
    # Dates in a model's calendar are objects, which only count as they come.
    times = clock.values if clock is not None and clock.dtype.kind in "fiuMm" else None
    names = tuple(str(array.name) for array in arrays) if len(arrays) > 1 else ()
    periodic = "yx" * (str(fields.attrs.get("periodic")) in ("yx", "xy"))
    return Plain(stacked, exclude if declared or np.any(exclude) else None, times, names, periodic, label)
