"""A simulation's file. It is classic NetCDF, in which adding a record cannot harm the earlier ones."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import netCDF4
import numpy as np

from turbjax import storage
from turbjax.dns.modes import Grid, Modes
from turbjax.errors import InputError

FORMAT_VERSION = 1
VERSION_ATTRIBUTE = "turbjax_simulation_version"
SIDE, LEVELS = 64, 32
VOLUME = ("z", "y", "x")
DIMENSIONS = {
    "u": VOLUME,
    "v": VOLUME,
    "w": VOLUME,
    "spectrum": ("k",),
    "energy": (),
    "skewness": (),
    "run": (),
    "time": (),
}


def _levels(side: int, volumes: bool) -> np.ndarray:
    count = side if volumes else min(side, LEVELS)
    return np.arange(count) * side // count


def measure(grid: Grid, volumes: bool, u: Modes) -> dict[str, jax.Array]:
    """What is kept of a snapshot. Its statistics are those of the whole grid."""
    side = min(grid.points, SIDE)
    vorticity = grid.to_points(grid.curl(u)[2])
    skewness = jnp.mean(vorticity**3) / (jnp.mean(vorticity**2) ** 1.5 + 1e-30)
    planes = dict(zip("uvw", grid.to_points(u, side)[:, _levels(side, volumes)], strict=True))
    return planes | {"spectrum": grid.spectrum(u), "energy": grid.energy(u), "skewness": skewness}


def create(path: Path, grid: Grid, volumes: bool, settings: Mapping[str, Any]) -> None:
    side = min(grid.points, SIDE)
    line = 2 * np.pi * np.arange(side) / side
    axes = {"z": line[_levels(side, volumes)], "y": line, "x": line, "k": np.arange(round(grid.cutoff) + 1)}
    with storage.atomic(path) as scratch, netCDF4.Dataset(scratch, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.setncatts({VERSION_ATTRIBUTE: FORMAT_VERSION, "settings": json.dumps(settings), "periodic": "yx"})
        file.createDimension("snapshot", None)
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        for name, dimensions in DIMENSIONS.items():
            file.createVariable(name, {"run": "i4", "time": "f8"}.get(name, "f4"), ("snapshot", *dimensions))
        for name in "uvw":
            file[name].coordinates = "time run"


def write(path: Path, number: int, snapshot: Mapping[str, Any]) -> None:
    """Writing a snapshot again, after a kill, replaces it."""
    try:
        with netCDF4.Dataset(path, "a") as file:
            for name in DIMENSIONS:
                file[name][number] = snapshot[name]
    except RuntimeError as error:
        raise InputError(f"cannot write to {path}: {error}") from error


def count(path: Path, settings: Mapping[str, Any]) -> int:
    """How many whole snapshots the file holds. It must be of a run with these settings."""
    try:
        with netCDF4.Dataset(path) as file:
            storage.require_version(path, file.getncattr(VERSION_ATTRIBUTE), FORMAT_VERSION)
            earlier, written = json.loads(file.settings), np.ma.count(file["time"][:])
    except (OSError, AttributeError) as error:
        raise InputError(f"{path} exists and is no turbjax simulation, so it is not overwritten") from error
    if changed := storage.disagreements(earlier, settings):
        raise InputError(f"{path} holds a run with other {', '.join(changed)}; give another output")
    return int(written)
