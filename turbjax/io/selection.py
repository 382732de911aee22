"""From all that a file holds to the fields that are wanted, with its flags applied."""

import re
from collections.abc import Sequence

import numpy as np
import xarray

from turbjax.errors import InputError, require_memory
from turbjax.io import axes, names
from turbjax.io.source import Source

DIMS = ("time", "y", "x")
OUTPUT_SUFFIXES = ("_std", "_samples", "_filled")
NETCDF_UNWRITTEN = 9.96e36
_FLAG_LIKE = r"flag|mask|valid|status|chc|type|^column\d+$|^lsm$|^excluded$"


def _named(name: str, fields: list[str]) -> str:
    matches = [name] if name in fields else [each for each in fields if names.key(each) == names.key(name)]
    if len(matches) != 1:
        raise InputError(f"it has no one field named {name}; it has {', '.join(fields)}")
    return matches[0]


def _evident(fields: list[str]) -> list[str]:
    """The velocity's components, or the one field that is no coordinate, flag or part of our own output."""
    fields = [name for name in fields if names.role(name) not in ("x", "y", "z")]
    ours = {name + suffix for name in fields for suffix in OUTPUT_SUFFIXES}
    values = [name for name in fields if name not in ours and not re.search(_FLAG_LIKE, names.key(name))] or fields
    velocities = [name for role in names.VELOCITIES for name in values if names.role(name) == role]
    if [names.role(name) for name in velocities] in (["u", "v"], ["u", "v", "w"]):
        return velocities
    chosen = [name for name in values if names.key(name) == "velocity"] or values
    if not chosen:
        raise InputError("it holds no two-dimensional field")
    if len(chosen) > 1:
        raise InputError(f"it is not clear which field is meant; pick from {', '.join(chosen[:20])} with --variables")
    return chosen


def _choose(source: Source, wanted: Sequence[str]) -> dict[str, str]:
    """The names to give the chosen variables, by the names that they have."""
    fields = [name for name, variable in source.variables.items() if variable.rank >= 2 and all(variable.shape)]
    chosen = [_named(name, fields) for name in wanted] or _evident(fields)
    renamed = [role if (role := names.role(name)) in names.VELOCITIES else name.rpartition("/")[2] for name in chosen]
    if len(set(renamed)) < len(chosen):
        renamed = [name.replace("/", "_") for name in chosen]
    return dict(zip(chosen, renamed, strict=True))


def _mask(source: Source, name: str, like: np.ndarray, letters: str) -> np.ndarray | None:
    """A flag variable on `(time, y, x)`, if it lies on the fields' grid."""
    variable = source.variables[name]
    try:
        given = letters.replace("c", "") if len(variable.shape) == len(letters.replace("c", "")) else ""
        flags = axes.arranged(variable, axes.letters_for(source, variable, given))
        return np.broadcast_to(flags[..., 0], like.shape[:3])
    except ValueError:
        return None


def _land(mask: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """The side of a two-valued mask that has next to no data. Files disagree on which that is."""
    if not np.isin(mask, (0, 1)).all() or not np.ptp(mask.astype(int)) or (mask != mask[0]).any():
        return None
    seen = [np.isfinite(values[mask == side]).mean() for side in (0, 1)]
    return mask == np.argmin(seen) if min(seen) < 0.02 * max(seen) else None


def _apply_flags(
    source: Source, chosen: Sequence[str], values: np.ndarray, letters: str
) -> tuple[np.ndarray, list[str]]:
    """Erase flagged cells from `values`. Returns the excluded cells, and notes on flags that were not applied."""
    dialect, excluded, notes = source.dialect, np.zeros(values.shape[:3], bool), []
    values[(values == dialect.marker) | (np.abs(values) >= np.float64(NETCDF_UNWRITTEN)) & np.isfinite(values)] = np.nan
    if dialect.zero_is_gap and values.shape[-1] > 1:
        values[(values == 0).all(-1)] = np.nan
    for name, variable in source.variables.items():
        key = names.key(name)
        if name in chosen or variable.rank < 2 or not re.search(_FLAG_LIKE, key):
            continue
        if (flags := _mask(source, name, values, letters)) is None:
            continue
        if key in dialect.flags:
            # A point that a table leaves out has no flag, and is a gap already.
            known = ~np.isnan(flags.astype(float))
            values[dialect.flags[key].gap(flags)] = np.nan
            excluded |= dialect.flags[key].excluded(flags) & known
        elif key == "excluded":
            excluded |= flags == 1
        elif re.search("mask|lsm", key) and dialect.name != "table" and (land := _land(flags, values)) is not None:
            excluded |= land
        else:
            notes.append(f"{name} is not applied, since this format does not define its meaning")
    values[excluded] = np.nan
    return excluded, notes


def select(source: Source, wanted: Sequence[str] = (), given_axes: str = "") -> xarray.Dataset:
    chosen = _choose(source, wanted)
    variables = [source.variables[name] for name in chosen]
    if len({(variable.shape, variable.dims) for variable in variables}) > 1:
        raise InputError(f"{', '.join(chosen)} are not on the same grid; pick with --variables")
    require_memory(3 * 8 * len(variables) * np.prod(variables[0].shape, dtype=float), "reading it")
    letters = axes.letters_for(source, variables[0], given_axes or source.axes)
    values = np.concatenate([axes.arranged(variable, letters) for variable in variables], -1)
    if values.dtype.kind not in "fiub":
        raise InputError(f"its values are {values.dtype}, and not real numbers")
    values = values.astype(np.result_type(values, np.float32))
    excluded, notes = _apply_flags(source, list(chosen), values, letters)
    if source.dialect.last_is_mean and len(values) > 2 and np.allclose(values[-1], values[:-1].mean(0), equal_nan=True):
        values, excluded = values[:-1], excluded[:-1]
        notes.append("the last frame is the mean of the others, and is left out")

    count = values.shape[-1] // len(chosen)
    labels = [name if count == 1 else f"{name}_{part}" for name in chosen.values() for part in range(count)]
    labels = list(names.VELOCITIES[:count]) if len(chosen) == 1 and count in (2, 3) else labels
    fields = {label: (DIMS, values[..., part], variables[part // count].attrs) for part, label in enumerate(labels)}
    coordinates = axes.coordinates(source, variables[0], letters, values.shape)
    data = xarray.Dataset(fields, coordinates | {"excluded": xarray.Variable(DIMS, excluded)}, source.attrs)
    lines = {name: coordinates[name].values for name in "yx" if name in coordinates}
    falling = {name: slice(None, None, -1) for name, line in lines.items() if line[0] > line[-1]}
    data.attrs.update(format=source.dialect.name, notes="\n".join(notes), turned="".join(falling))
    return data.isel(falling) if falling else data
