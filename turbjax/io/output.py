"""Writing filled fields, and reading them back."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from turbjax import storage
from turbjax.errors import InputError
from turbjax.io.selection import DIMS, OUTPUT_SUFFIXES

FORMAT_VERSION = 1
VERSION_ATTRIBUTE = "turbjax_format_version"


def require_writable(path: Path, inputs: Iterable[Path], suffixes: tuple[str, ...] = (".nc", ".npy", ".csv")) -> None:
    """Check an output's name before any work is done."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{path}: the output must be a file whose name ends in {' or '.join(suffixes)}")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is an input, and is never overwritten")


def write(path: Path, filled: Any, settings: Mapping[str, Any]) -> None:
    """Save the result of filling a Dataset. Each variable keeps its name and holds the mean."""
    data = filled.mean.assign_attrs({VERSION_ATTRIBUTE: FORMAT_VERSION, **settings})
    for name in filled.mean:
        flag = filled.gap[name].astype(np.int8)
        flag.attrs = {"flag_values": np.arange(2, dtype=np.int8), "flag_meanings": "not_filled filled"}
        parts = filled.std[name], filled.samples[name], flag
        data.update({name + suffix: part for suffix, part in zip(OUTPUT_SUFFIXES, parts, strict=True)})
    try:
        with storage.atomic(path) as scratch:
            {".nc": _netcdf, ".npy": _numpy, ".csv": _csv}[path.suffix.lower()](scratch, data, list(filled.mean))
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot write {path}: {error}") from error


def _netcdf(path: Path, data: xarray.Dataset, names: list[str]) -> None:
    data.to_netcdf(path, engine="netcdf4")


def _numpy(path: Path, data: xarray.Dataset, names: list[str]) -> None:
    with path.open("wb") as file:
        np.save(file, np.stack([data[name] for name in names], -1) if len(names) > 1 else data[names[0]])


def _csv(path: Path, data: xarray.Dataset, names: list[str]) -> None:
    table = data.drop_dims("sample").to_dataframe(DIMS).reset_index()

    def heading(name: str) -> str:
        units = data[name].attrs.get("units")
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        return re.sub(r"^(?=[=+\-@\s])", "'", name) + (f" [{units}]" if units else "")

    table = table.astype({name: int for name in table if table[name].dtype == bool})
    table.rename(columns=heading).to_csv(path, index=False)


def read_filled(path: Path) -> tuple[xarray.Dataset, xarray.DataArray]:
    """The members of each variable in a `.nc` output, and the cells that were filled."""
    try:
        data = xarray.load_dataset(path, engine="netcdf4")
        storage.require_version(path, data.attrs[VERSION_ATTRIBUTE], FORMAT_VERSION)
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is not a .nc file that turbjax fill wrote: {error}") from error
    names = [name for name in data if f"{name}_samples" in data]
    gap = data[[f"{name}_filled" for name in names]].to_dataarray().any("variable")
    return xarray.Dataset({name: data[f"{name}_samples"] for name in names}), gap
