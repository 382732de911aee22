"""Reading one file or a series of them."""

import csv
import os
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy.io.matlab
import xarray

from turbjax.errors import InputError, require_memory
from turbjax.io import binary, outliers, table
from turbjax.io.selection import DIMS, select
from turbjax.storage import PathLike, in_numeric_order

_UNREADABLE = (
    OSError,
    ValueError,
    TypeError,
    IndexError,
    EOFError,
    RuntimeError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    scipy.io.matlab.MatReadError,
)


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    variables: Sequence[str] = (),
    axes: str = "",
    columns: Sequence[str] = (),
    drop_outliers: bool = False,
) -> xarray.Dataset:
    """Fields on `(time, y, x)` with y and x rising, NaN where invalid. Velocities are named u, v and w.

    The coordinate `excluded` marks what the files mask. The attribute `notes` tells what was left out or unapplied.

    Args:
        paths: A file, or several, which are put in order by the numbers in their names.
        variables: Which fields to take, where the file has several.
        axes: A letter for each axis of the arrays, from t, y, x and c for components, as in "yxt".
        columns: A heading for each column of a table, as in `["x", "y", "u", "v"]`.
        drop_outliers: Turn what the normalised median test finds into gaps.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = in_numeric_order(Path(path).expanduser() for path in paths)
    if not files:
        raise InputError("no files were given")
    variables, columns = (names.split(",") if isinstance(names, str) else names for names in (variables, columns))
    parts = [_read_one(files[0], variables, axes, columns)]
    require_memory(2 * len(files) * parts[0].nbytes, f"reading {len(files)} files")
    for file in files[1:]:
        parts.append(_read_one(file, variables, axes, columns))
        if difference := _difference(parts[-1], parts[0]):
            raise InputError(f"{file}: its {difference} from {files[0].name}")
    data = _join(parts)
    if not variables and set(data) == {"u", "v", "w"} and not np.nan_to_num(data["w"]).any():
        data = data.drop_vars("w").assign_attrs(notes=f"{data.notes}\nw is zero throughout, and is left out".strip())
    if (data["excluded"] == data["excluded"][0]).all():
        data.coords["excluded"] = data["excluded"].variable[0]
    return data.where(xarray.Variable(DIMS, ~outliers.find(data))) if drop_outliers else data


def _read_one(file: Path, variables: Sequence[str], axes: str, columns: Sequence[str]) -> xarray.Dataset:
    try:
        if not file.is_file() or not file.stat().st_size:
            raise InputError("it is empty" if file.is_file() else "there is no such file")
        if file.suffix.lower() not in binary.SUFFIXES:
            require_memory(20 * file.stat().st_size, "reading it")
            return select(table.read(file, columns), variables)
        with binary.opened(file) as source:
            return select(source, variables, axes.lower())
    except _UNREADABLE as error:
        cause = error if isinstance(error, InputError) else f"it is damaged, or not what its name says ({error})"
        raise InputError(f"{file}: {cause}") from error


def _line(data: xarray.Dataset, name: str) -> np.ndarray:
    """`data[name]` would build a whole DataArray, for each of thousands of files."""
    return data.variables[name].values.astype(float) if name in data.variables else np.arange(data.sizes[name])


def _difference(part: xarray.Dataset, first: xarray.Dataset) -> str | None:
    if list(part) != list(first):
        return "variables differ"
    for name in "yx":
        line, expected = _line(part, name), _line(first, name)
        if len(line) != len(expected) or np.abs(line - expected).max() > 0.01 * np.ptp(expected) / len(expected):
            return "grid differs"
    if any(part.variables[name].attrs.get("units") != first.variables[name].attrs.get("units") for name in part):
        return "units differ"
    return None


def _join(parts: list[xarray.Dataset]) -> xarray.Dataset:
    timed = all("time" in part.coords for part in parts)
    parts = [part.drop_vars("time") if "time" in part.coords and not timed else part for part in parts]
    data = xarray.concat(parts, "time", join="override")
    data = data if timed and data.indexes["time"].is_unique else data.assign_coords(time=np.arange(data.sizes["time"]))
    notes = dict.fromkeys(note for part in parts for note in part.attrs["notes"].splitlines())
    data = data.assign_coords({name: data[name] for name in "yx"}).assign_attrs(notes="\n".join(notes))
    return data if data.indexes["time"].is_monotonic_increasing else data.sortby("time")
