"""NumPy, NetCDF, HDF5 and MATLAB files, as named arrays."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import xarray

from turbjax.io import dialects
from turbjax.io.source import Source, Variable

SUFFIXES = (".npy", ".npz", ".nc", ".nc4", ".cdf", ".h5", ".hdf5", ".he5", ".mat")


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Source]:
    suffix = path.suffix.lower()
    known: dict[str, Any] = {}
    with contextlib.ExitStack() as stack:
        if suffix == ".npy":
            kind, variables = "NumPy", {"value": Variable.of(np.lib.format.open_memmap(path, "r"))}
        elif suffix == ".npz":
            archive = np.lib.npyio.NpzFile(stack.enter_context(path.open("rb")), allow_pickle=False)
            kind, variables = "NumPy", {name: Variable.of(array) for name, array in archive.items()}
        elif suffix in (".nc", ".nc4", ".cdf"):
            dataset = xarray.open_dataset(path, engine="netcdf4", decode_timedelta=False)
            kind, variables = "NetCDF", _netcdf(stack.enter_context(dataset))
            if "turbjax_simulation_version" in dataset.attrs:
                known = {"axes": "ttyx", "attrs": {"periodic": dataset.attrs["periodic"]}}
        elif suffix == ".mat" and not h5py.is_hdf5(path):
            kind, variables = "MATLAB", dict(_matlab("", scipy.io.loadmat(path, simplify_cells=True)))
        else:
            kind = "MATLAB" if suffix == ".mat" else "HDF5"
            variables = _hdf5(stack.enter_context(h5py.File(path, "r")), reverse=suffix == ".mat")
        yield Source(variables, dialects.recognise(" ".join(variables), kind), time_last=suffix == ".mat", **known)


def _netcdf(dataset: xarray.Dataset) -> dict[str, Variable]:
    variables = {
        str(name): Variable(each.shape, each.to_numpy, tuple(map(str, each.dims)), each.attrs)
        for name, each in dataset.variables.items()
        if each.dtype.kind in "fiubM" or name in dataset.dims
    }
    # PIVview gives its grid by the corners.
    corners = [{**dataset.attrs, **each.attrs} for each in dataset.variables.values()]
    if "piv_flags" in variables and (attrs := next((each for each in corners if "coord_min" in each), None)):
        flags = variables["piv_flags"]
        for axis, name in enumerate("xy"):
            line = np.linspace(attrs["coord_min"][axis], attrs["coord_max"][axis], flags.shape[-1 - axis])
            variables[name] = Variable.of(line, (flags.dims[-1 - axis],), units=attrs.get("coord_units"))
    return variables


def _matlab(name: str, content: Any) -> Iterator[tuple[str, Variable]]:
    if isinstance(content, dict):
        for field, value in content.items():
            yield from _matlab(f"{name}/{field}".lstrip("/"), value)
    elif isinstance(content, np.ndarray):
        if content.dtype == object and len({np.shape(cell) for cell in content.flat}) == 1:
            content = np.stack(list(content.flat), -1)
        if content.dtype.kind in "fiub":
            yield name, Variable.of(content)


def _hdf5(file: h5py.File, reverse: bool) -> dict[str, Variable]:
    """MATLAB stores its axes in reverse."""
    variables = {}

    def decoded(array: h5py.Dataset) -> np.ndarray:
        packing = {
            key: array.attrs[key]
            for key in ("_FillValue", "missing_value", "scale_factor", "add_offset")
            if key in array.attrs
        }
        packed = xarray.Dataset({"values": ([f"axis{n}" for n in range(array.ndim)], array[...], packing)})
        values = xarray.decode_cf(packed)["values"].to_numpy()
        return values.T if reverse else values

    def visit(name: str, array: Any) -> None:
        if isinstance(array, h5py.Dataset) and array.shape and array.dtype.kind in "fiub" and not name.startswith("#"):
            units = np.ravel(array.attrs.get("units", [])).astype(str)
            shape = array.shape[::-1] if reverse else array.shape
            variables[name] = Variable(
                shape, functools.partial(decoded, array), attrs={"units": str(units[0])} if units.size else {}
            )

    file.visititems(visit)
    return variables
