"""Reading our planes and TURB-Rot's three layouts, a snapshot at a time and split by time."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from turbjax.data import volumes
from turbjax.errors import InputError
from turbjax.storage import in_numeric_order

PARTS = ("train", "validation", "test")
VALIDATION_SHARE = 0.06
TEST_SHARE = 0.21
"""The paper's: 160 of 760 snapshots."""
PLANES_PER_SNAPSHOT = 128
"""A file of planes does not mark its snapshots. This is the paper's count in its test set."""


class Run(NamedTuple):
    """Snapshots in order of time. `use` is train, test or both.

    `read` gives one as `(level, y, x, component)`: u, v and w where the layout says which is which, or else the speed.
    """

    use: str
    length: int
    read: Callable[[int], np.ndarray]


def files(path: Path) -> list[Path]:
    """The data files at `path`, with numbers in their names in order."""
    if not path.exists():
        raise InputError(f"no data at {path}")
    found = [path] if path.is_file() else [file for file in path.iterdir() if _is_data(file.name.lower())]
    if not found:
        raise InputError(f"{path} holds no train* or test* files that end in .npy or .nc, and no velo_<n>.h5")
    return in_numeric_order(found)


def _is_data(name: str) -> bool:
    return bool(re.fullmatch(r"(train|test).*\.(npy|nc)|velo_\d+\.h5", name))


def _hdf5(file: Path) -> Any:
    import h5py  # Most runs read no HDF5.

    return h5py.File(file, "r")


def _numpy_run(file: Path, use: str) -> Run:
    array = np.load(file, mmap_mode="r")
    if not isinstance(array, np.ndarray) or array.ndim != 5 or array.shape[-1] != 3:
        raise InputError("expected one array of (snapshot, level, y, x, 3) velocities")
    return Run(use, len(array), array.__getitem__)


def _simulation_run(file: Path, use: str) -> Run:
    import netCDF4  # Most runs read no NetCDF.

    data = netCDF4.Dataset(file)
    if "turbjax_simulation_version" not in data.ncattrs():
        raise InputError("a NetCDF file must be one that turbjax simulate wrote")

    def read(number: int) -> np.ndarray:
        return np.stack([data[name][number].filled(np.nan) for name in "uvw"], -1)

    return Run(use, len(data["time"]), read)


def _volume_run(use: str, length: int, velocity: Callable[[int], np.ndarray]) -> Run:
    axes = (*volumes.orientation(velocity(length - 1)), 3)
    return Run(use, length, lambda number: volumes.speed(velocity(number)).transpose(axes))


def _raw_run(snapshots: list[Path]) -> Run:
    def velocity(number: int) -> np.ndarray:
        try:
            with _hdf5(snapshots[number]) as file:
                return np.stack([volumes.truncate(file[f"PS3D/v{axis}"][...]) for axis in "xyz"], -1)
        except (OSError, KeyError, InputError) as error:
            raise InputError(f"{snapshots[number].name}: {error}") from error

    return _volume_run("both", len(snapshots), velocity)


def _packed_runs(path: Path) -> list[Run]:
    file = _hdf5(path)
    if "train" not in file:
        raise InputError("it has no dataset named train; for raw snapshots, give the folder that holds them all")
    tests = sorted(name for name in file if name.startswith("test"))

    def physical(scaled: np.ndarray, components: int) -> np.ndarray:
        if components == 1 and not ("min" in file and file["min"].size == 1):
            return scaled
        low, high = file["min"][...].ravel(), file["max"][...].ravel()
        return (scaled + 1) * (high - low) / 2 + low

    def run(array: Any, use: str) -> Run:
        if array.ndim == 5 and array.shape[-1] == 3:
            return _volume_run(use, len(array), lambda number: physical(array[number], 3))
        if array.ndim != 4 or array.shape[-1] != 1:
            raise InputError(f"{array.name} has shape {array.shape}, and neither (n, y, x, 1) nor (n, z, y, x, 3)")
        size = max(1, min(PLANES_PER_SNAPSHOT, len(array) // 20))
        return Run(use, -(-len(array) // size), lambda number: physical(array[number * size : (number + 1) * size], 1))

    return [run(file["train"], "train" if tests else "both"), *(run(file[name], "test") for name in tests)]


def _runs(path: Path) -> list[Run]:
    found, readers = files(path), {".npy": _numpy_run, ".nc": _simulation_run}
    ours = [file for file in found if file.suffix.lower() in readers]
    if not ours:
        return _packed_runs(path) if path.is_file() else [_raw_run(found)]
    tests = [file for file in ours if path.is_dir() and file.name.lower().startswith("test")]
    uses = ["test" if file in tests else "train" if tests else "both" for file in ours]
    return [readers[file.suffix.lower()](file, use) for file, use in zip(ours, uses, strict=True)]


def _parts(run: Run) -> list[str]:
    tested = {"train": 0, "both": max(1, round(TEST_SHARE * run.length)), "test": run.length}[run.use]
    rest = run.length - tested
    held_out = max(1, round(VALIDATION_SHARE * rest)) if rest > 1 else 0
    return ["train"] * (rest - held_out) + ["validation"] * held_out + ["test"] * tested


def snapshots(path: Path, part: str, velocity: bool = False) -> Iterator[tuple[int, np.ndarray]]:
    """The number and the planes, of speed or `velocity`, of each snapshot in one of `PARTS`."""
    try:
        plan = [(run, number, name) for run in _runs(path) for number, name in enumerate(_parts(run))]
        if missing := [name for name in PARTS if name not in {entry[2] for entry in plan}]:
            raise InputError(f"too few snapshots to leave any for {' or '.join(missing)}")
        for overall, (run, number, name) in enumerate(plan):
            if name == part:
                planes = np.ascontiguousarray(run.read(number), np.float32)
                if velocity and planes.shape[-1] != 3:
                    raise InputError("only the speed can be taken from this layout")
                planes = planes if velocity or planes.shape[-1] == 1 else volumes.speed(planes)
                if not np.isfinite(planes).all():
                    raise InputError(f"snapshot {number} is not finite everywhere, and complete fields are needed")
                yield overall, planes
    except (OSError, KeyError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def fingerprint(path: Path) -> list[list[Any]]:
    """JSON that changes when the files do."""
    return [[str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns] for file in files(path)]
