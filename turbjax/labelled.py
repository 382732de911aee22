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


def _falling(array: Any) -> dict[str, slice]:
    """What reverses a y or x that runs backwards, which is a mirror too."""
    indexes = {name: index for name, index in array.indexes.items() if str(name).lower() in ("y", "x")}
    return {name: slice(None, None, -1) for name, index in indexes.items() if index.is_monotonic_decreasing}


def _excluded(fields: Any, exclude: Any, order: tuple[str, ...], falling: dict[str, slice]) -> Any:
    import xarray

    if exclude is not None and not isinstance(exclude, xarray.DataArray):
        plane = order if len(order) == 2 else order[1:3]
        cells = (1, *(fields.sizes[name] for name in plane))
        exclude = xarray.DataArray(as_mask(exclude, cells, "exclude")[0], dims=plane)
    given = [mask for mask in (exclude, fields.coords.get("excluded")) if mask is not None]
    masks = [mask.isel(falling, missing_dims="ignore").transpose(*_order(mask)).values for mask in given]
    joined = functools.reduce(np.logical_or, masks, False)
    return joined if exclude is not None or np.any(joined) else None


def _times(array: Any, order: tuple[str, ...]) -> Any:
    clock = array.indexes.get(order[0]) if len(order) > 2 else None
    # Dates in a model's calendar are objects, which only count as they come.
    return clock.values if clock is not None and clock.dtype.kind in "fiuMm" else None


def plain(fields: Any, exclude: Any) -> Plain:
    import xarray

    arrays = list(fields.data_vars.values()) if isinstance(fields, xarray.Dataset) else [fields]
    if not arrays or any(set(array.dims) != set(arrays[0].dims) for array in arrays) or MEMBER in arrays[0].dims:
        raise InputError(f"the variables must all have the same dimensions, and none named {MEMBER!r}")
    order, falling = _order(arrays[0]), _falling(arrays[0])
    arrays = [array.isel(falling) for array in arrays]
    values = [array.transpose(*order).values for array in arrays]
    stacked = values[0] if len(values) == 1 else np.stack(values, -1).reshape(-1, *values[0].shape[-2:], len(values))

    def label(result: np.ndarray, *leading: str) -> Any:
        parts = np.moveaxis(result.reshape(*result.shape[: len(leading)], *values[0].shape, len(arrays)), -1, 0)
        labelled = {}
        for part, like in zip(parts, arrays, strict=True):
            array = xarray.DataArray(part, like.coords, leading + order, like.name, dict(like.attrs))
            labelled[like.name] = array.transpose(..., *like.dims).isel(falling)
        return fields.assign(labelled) if isinstance(fields, xarray.Dataset) else labelled[fields.name]

    names = tuple(str(array.name) for array in arrays) if len(arrays) > 1 else ()
    periodic = "yx" if str(fields.attrs.get("periodic")) in ("yx", "xy") else ""
    return Plain(stacked, _excluded(fields, exclude, order, falling), _times(arrays[0], order), names, periodic, label)
