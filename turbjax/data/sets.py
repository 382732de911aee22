"""Opening a data set: the bundled sample, or files."""

from pathlib import Path

import numpy as np

from turbjax import spectral, storage
from turbjax.data import layouts
from turbjax.data.layouts import PARTS
from turbjax.data.planes import DataSet, Planes
from turbjax.errors import InputError

SAMPLE = Path(__file__).parents[1] / "assets" / "sample.npz"
SAMPLE_VERSION = 1
BUILDER = "rotating_planes"


def open_data(path: storage.PathLike = "", builder: str = "", velocity: bool = False) -> DataSet:
    """Planes of speed: the bundled sample, or those at `path` in a layout of docs/data.md.

    With `builder="rotating_planes"`, tensorflow-datasets prepares the files once and keeps the result. With
    `velocity`, planes of our own simulation keep their three components.
    """
    if velocity and (builder or not path):
        raise InputError("the bundled sample and the builder hold only the speed; name a simulation's files")
    if builder not in ("", BUILDER):
        raise InputError(f"unknown builder {builder!r}; the only one is {BUILDER}")
    if not path:
        return _read_sample()
    path = Path(path).expanduser()
    if builder:
        from turbjax.data.builder import prepared  # tensorflow-datasets is slow to import.

        train, validation, test = prepared(path)
    else:
        train, validation, test = (_read_part(path, part, velocity) for part in PARTS)
    if not train.fields.shape[1:] == validation.fields.shape[1:] == test.fields.shape[1:]:
        raise InputError(f"the planes in {path} differ in shape")
    centred = train.fields - train.fields.mean((0, 1, 2), dtype=float).astype(np.float32)
    square = centred.shape[1] == centred.shape[2]
    return DataSet(train, validation, test, spectral.mean_power(centred, quarter_turns=square, vector=velocity))


def _read_part(path: Path, part: str, velocity: bool) -> Planes:
    found = layouts.snapshots(path, part, velocity)
    snapshots = [Planes(planes, np.full(len(planes), number)) for number, planes in found]
    if len({snapshot.fields.shape[1:] for snapshot in snapshots}) > 1:
        raise InputError(f"the planes in {path} differ in shape")
    return Planes.join(snapshots)


def _read_sample() -> DataSet:
    _, arrays = storage.read_archive(SAMPLE, "sample", SAMPLE_VERSION)
    train, validation, test = (Planes(arrays[part].astype(np.float32), arrays[f"{part}_snapshot"]) for part in PARTS)
    return DataSet(train, validation, test, arrays["power"])


def write_sample(data: DataSet, levels: tuple[int, int, int] = (5, 8, 16)) -> None:
    """Replace the bundled sample by this many `levels` of each training, validation and test snapshot."""
    arrays = {"power": data.power}
    for part, planes, count in zip(PARTS, data[:3], levels, strict=True):
        snapshots = (np.flatnonzero(planes.snapshot == number) for number in np.unique(planes.snapshot))
        kept = planes.take(np.concatenate([rows[np.arange(count) * len(rows) // count] for rows in snapshots]))
        arrays |= {part: kept.fields.astype(np.float16), f"{part}_snapshot": kept.snapshot}
    storage.write_archive(SAMPLE, "sample", SAMPLE_VERSION, {}, arrays)
