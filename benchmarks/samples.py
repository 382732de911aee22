"""Inputs for the benchmarks, written on the spot."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.ndimage
import xarray

import turbjax
from turbjax.data.planes import shifted

SIDE = 32
HEADERS = {
    "Insight.vec": f'TITLE="run" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", ZONE I={SIDE}, J={SIDE}, F=POINT',
    "DaVis.txt": f'#DaVis 8.1 2D-vector 16 {SIDE} {SIDE} "position" "mm" "position" "mm" "velocity" "m/s"',
    "OpenPIV.txt": "# x y u v flags mask",
    "PIVlab.txt": "PIVlab\nx [m],y [m],u [m/s],v [m/s],Vector type [-]",
    "Tecplot.dat": f'VARIABLES = "x" "y" "u" "v"\nZONE I={SIDE}, J={SIDE}',
    "plain.csv": "x,y,u,v",
}
FLAGS = {"Insight.vec": [1], "OpenPIV.txt": [0, 0], "PIVlab.txt": [1]}
WITH_COMMAS = ("Insight.vec", "PIVlab.txt", "plain.csv")
FORMATS = [*HEADERS, "NumPy.npy", "NetCDF.nc", "HDF5.h5", "MATLAB.mat"]


def planes(folder: Path, count: int) -> Path:
    truth = shifted(turbjax.open_data().test, np.arange(count), 0).fields[..., 0]
    np.save(file := folder / f"planes{count}.npy", np.where(turbjax.masks.square(40), np.nan, truth))
    return file


def cloudy(folder: Path, side: int) -> Path:
    """One smooth field, of which blobs hide a quarter."""
    noise = np.random.default_rng(side).normal(size=(2, side, side))
    field, cover = (scipy.ndimage.gaussian_filter(part, width) for part, width in zip(noise, (2, 4), strict=True))
    file = folder / f"field{side}.npy"
    np.save(file, np.where(cover < np.quantile(cover, 0.25), np.nan, field + noise[0] / 200))
    return file


def series(folder: Path, kind: str, count: int) -> None:
    """`count` copies of one vector field in one of `FORMATS`."""
    y, x = np.indices((SIDE, SIDE))
    u, v = np.random.default_rng(0).normal(size=(2, SIDE, SIDE))
    first = folder / kind
    if kind in HEADERS:
        rows = np.column_stack([part.ravel() for part in np.broadcast_arrays(x, y, u, v, *FLAGS.get(kind, ()))])
        np.savetxt(first, rows, "%.5g", "," if kind in WITH_COMMAS else "\t", header=HEADERS[kind], comments="")
    elif first.suffix == ".npy":
        np.save(first, np.stack([u, v], -1)[None])
    elif first.suffix == ".nc":
        xarray.Dataset({"u": (("y", "x"), u), "v": (("y", "x"), v)}).to_netcdf(first)
    elif first.suffix == ".mat":
        scipy.io.savemat(first, {"u": u, "v": v})
    else:
        with h5py.File(first, "w") as file:
            file.update(u=u, v=v)
    for number in range(count):
        shutil.copy(first, first.with_stem(f"{first.stem}{number}"))
