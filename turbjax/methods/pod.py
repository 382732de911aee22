"""Gappy and extended POD for one fixed gap, learned from shifted training planes and regularised on validation ones."""

import dataclasses
import functools
import zlib
from collections.abc import Iterable

import numpy as np
import scipy

from turbjax.data.planes import DataSet, Planes, shifted
from turbjax.errors import UnsuitableModel, require_count
from turbjax.types import Key, Observation, Reconstructor

PLANES, MODES = 16384, 1024
VALIDATION_PLANES = 1024


@dataclasses.dataclass(frozen=True)
class _Training:
    """Shifted training planes, told apart by a checksum, so that a sweep computes what all gaps share only once."""

    planes: Planes = dataclasses.field(compare=False)
    count: int
    checksum: int

    @classmethod
    def of(cls, data: DataSet, count: int) -> "_Training":
        checksum = zlib.crc32(np.ascontiguousarray(data.train.fields).data)
        return cls(data.train, require_count(count, "planes", 2), checksum)


@functools.lru_cache(maxsize=1)
def _covariance(training: _Training) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the flattened fields, and their covariance in units of its mean diagonal."""
    rows = shifted(training.planes, np.arange(training.count), seed=0).fields.reshape(training.count, -1)
    mean = rows.mean(0, dtype=float).astype(rows.dtype)
    rows -= mean
    rows /= np.abs(rows).max()
    covariance = rows.T @ rows
    return mean, covariance / covariance.diagonal().mean()


@functools.lru_cache(maxsize=1)
def _leading_modes(training: _Training, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Energies and modes, by subspace iteration, which spares a full eigendecomposition."""
    covariance = _covariance(training)[1]
    size = len(covariance)
    basis = np.random.default_rng(0).standard_normal((size, min(size, count + count // 4)), covariance.dtype)
    for _ in range(3):
        basis = scipy.linalg.qr(covariance @ basis, mode="economic")[0]
    energies, rotation = np.linalg.eigh(basis.T @ covariance @ basis)
    return energies[::-1][:count].clip(0), (basis @ rotation[:, ::-1])[:, :count]


def _cells(data: DataSet, gap: np.ndarray) -> np.ndarray:
    return np.repeat(gap.ravel(), data.train.fields.shape[-1])


def _best(data: DataSet, gap: np.ndarray, mean: np.ndarray, candidates: Iterable[list[np.ndarray]]) -> Reconstructor:
    """Of several maps from the measured cells to the gap, each a product of matrices, the best on validation planes."""
    hidden = _cells(data, gap)
    held_out = shifted(data.validation, np.arange(VALIDATION_PLANES), seed=0).fields.reshape(VALIDATION_PLANES, -1)

    def predict(factors: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        return mean[hidden] + np.linalg.multi_dot([(rows - mean)[:, ~hidden], *factors])

    best = min(candidates, key=lambda factors: np.mean((predict(factors, held_out) - held_out[:, hidden]) ** 2))

    def reconstruct(key: Key, observation: Observation) -> np.ndarray:
        if observation.unknown.shape[1:] != gap.shape or (observation.unknown != gap).any():
            raise UnsuitableModel("POD was fitted for another gap")
        rows = observation.values.reshape(len(observation.values), -1).copy()
        rows[:, hidden] = predict(best, rows)
        return observation.complete(rows.reshape(1, *observation.values.shape))

    return reconstruct


def gappy_pod(data: DataSet, gap: np.ndarray, planes: int = PLANES, modes: int = MODES) -> Reconstructor:
    """Fit the leading modes to the measured cells, penalising each coefficient by the inverse of its mode's energy."""
    training = _Training.of(data, planes)
    mean, (energies, basis) = _covariance(training)[0], _leading_modes(training, require_count(modes, "modes"))
    hidden, scaled = _cells(data, gap), basis * np.sqrt(energies)

    def candidates() -> Iterable[list[np.ndarray]]:
        for rank in sorted({max(1, len(energies) // share) for share in (16, 4, 1)}):
            seen = scaled[~hidden, :rank]
            strengths, axes = np.linalg.eigh((seen.T @ seen).astype(float))
            left, right = seen @ axes.astype(seen.dtype), (scaled[hidden, :rank] @ axes.astype(seen.dtype)).T
            for penalty in (0.01, 0.1, 0.3, 1, 3, 10):
                yield [left / (strengths + penalty).astype(seen.dtype), right]

    return _best(data, gap, mean, candidates())


def extended_pod(data: DataSet, gap: np.ndarray, planes: int = PLANES) -> Reconstructor:
    """Ridge regression of the gap on the measured cells."""
    mean, covariance = _covariance(_Training.of(data, planes))
    hidden = _cells(data, gap)
    seen, cross = covariance[np.ix_(~hidden, ~hidden)], covariance[np.ix_(~hidden, hidden)]
    ridged = (seen + penalty * np.eye(len(seen), dtype=seen.dtype) for penalty in (0.003, 0.03, 0.1, 0.3, 1))
    return _best(data, gap, mean, ([scipy.linalg.cho_solve(scipy.linalg.cho_factor(each), cross)] for each in ridged))
