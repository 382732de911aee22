"""Hiding more of a gappy series and filling that classically, which on large data takes minutes before training."""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from turbjax import holdout, hosts, parallel, storage
from turbjax.classical import kriging
from turbjax.classical.biharmonic import biharmonic
from turbjax.residual import Scene
from turbjax.series import Series
from turbjax.tiles import Tile

FORMAT_VERSION = 1
HIDDEN_SHARE = 0.2


def _digest(series: Series, *more: np.ndarray) -> str:
    digest = hashlib.sha256(repr((series.values.shape, series.periodic)).encode())
    for array in (series.values, series.measured, series.excluded, series.times, *more):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:24]


class Preparation:
    """Classical fills that are kept in a `workdir`, if one is given, so that a resumed run need not repeat them."""

    def __init__(self, workdir: storage.PathLike | None) -> None:
        self._folder = None if workdir is None else Path(workdir) / ".prepared"

    def _kept(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if self._folder is None:
            return compute()
        file = self._folder / f"{name}.npz"
        if file.exists():
            return storage.read_archive(file, "prepared fill", FORMAT_VERSION)[1]["values"]
        values = compute()
        storage.write_archive(file, "prepared fill", FORMAT_VERSION, {}, {"values": values}, compress=False)
        return values

    def smooth(self, series: Series) -> np.ndarray:
        fields = series.values.copy()
        fields[series.gap] = self._kept(_digest(series), lambda: biharmonic(series)[series.gap])
        return fields

    def scene(self, series: Series, smooth: np.ndarray, covariance: kriging.Covariance) -> Scene:
        """Kriging a large series can take a minute, so each of its tiles is kept by itself."""
        name = _digest(series, covariance.lags)

        def each(solve: Callable[[Tile], np.ndarray], parts: Sequence[Tile]) -> Iterator[np.ndarray]:
            return parallel.on_threads(lambda n: self._kept(f"{name}-{n}", lambda: solve(parts[n])), range(len(parts)))

        return Scene(series, smooth, kriging.kriging(series, smooth, covariance, each), covariance.in_time)

    def discard(self) -> None:
        if self._folder is not None and hosts.is_first():
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(self._folder)


def for_validation(preparation: Preparation, truth: Series, seen: Series) -> tuple[kriging.Covariance, Scene]:
    """The covariance, with lags in time only if they help on the cells that `seen` lacks, and its scene."""
    smooth, hidden = preparation.smooth(seen), truth.measured & ~seen.measured
    covariance = kriging.fit(seen, smooth)
    choices = [covariance.in_space(), covariance] if covariance.in_time else [covariance]
    options = ((each, preparation.scene(seen, smooth, each)) for each in choices)
    return min(options, key=lambda option: np.mean((option[1].kriged - truth.values)[hidden] ** 2))


def for_training(
    preparation: Preparation,
    random: np.random.Generator,
    truth: Series,
    seen: Series,
    covariance: kriging.Covariance,
    count: int,
    for_other_files: bool,
) -> list[Scene]:
    """Up to `count` scenes. For other files' sake, one in four has gaps of other shapes, and no use of time."""
    scenes = []
    for number in range(count):
        unusual = for_other_files and number % 4 == 1
        shapes = (holdout.clouds if unusual else holdout.like_gaps)(random, truth, HIDDEN_SHARE)
        if (shapes & seen.measured).any():
            harder, lags = seen.without(shapes), covariance.in_space() if unusual else covariance
            scenes.append(preparation.scene(harder, preparation.smooth(harder), lags))
    return scenes
