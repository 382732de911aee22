"""All that the scores need to know of a batch, as sums that can be added to those of other batches."""

from typing import NamedTuple, TypeAlias

import numpy as np

from turbjax.errors import InputError
from turbjax.metrics import statistics

Sums: TypeAlias = dict[str, np.ndarray]


class Span(NamedTuple):
    """The extremes of one component's truth in the gap, and of its gradient. They fix the histograms' bins."""

    low: float
    high: float
    grad_low: float
    grad_high: float

    @classmethod
    def of(cls, truth: np.ndarray, gap: np.ndarray, periodic: bool) -> "Span":
        parts = truth[gap], statistics.gradient(truth, periodic)[gap]
        return cls(*(float(end.reduce(part, initial=np.nan)) for part in parts for end in (np.fmin, np.fmax)))

    def union(self, other: "Span") -> "Span":
        return Span(*(float(end(a, b)) for end, a, b in zip((np.fmin, np.fmax) * 2, self, other, strict=True)))

    @property
    def unit(self) -> float:
        """Sums are taken in this unit and about `low`, so that no scale or offset costs precision."""
        return (self.high - self.low) or 1.0

    def reduce(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.low) / self.unit).astype(np.float32, copy=False)


def _pointwise(predicted: np.ndarray, true: np.ndarray, low: float, high: float, origin: float, unit: float) -> Sums:
    both = ~np.isnan(predicted + true)
    pair = np.stack([predicted, true] if both.all() else [predicted[both], true[both]])
    reduced = (pair.astype(float) - origin) / unit
    return {
        "cells": np.array(pair.shape[1]),
        "sum": reduced.sum(1),
        "squares": np.einsum("ij,ij->i", reduced, reduced),
        "error": np.square(reduced[0] - reduced[1]).sum(),
        "histogram": np.stack([statistics.histogram(values, low, high) for values in pair]),
    }


def _ensemble(errors: np.ndarray) -> Sums:
    """From each member's error, `(member, cell)`."""
    members = len(errors)
    mean = errors.mean(0)
    # Over sorted members, the sum of all distances between them is linear.
    distances = np.sort(np.ascontiguousarray(errors.T)) @ np.arange(1 - members, members, 2, dtype=errors.dtype)
    return {
        "mean_error": np.square(mean).sum(dtype=float),
        "variance": np.square(errors - mean).sum(dtype=float) / max(members - 1, 1),
        "crps": (np.abs(errors).sum(dtype=float) - distances.sum(dtype=float) / max(members - 1, 1)) / members,
        "ranks": np.bincount((errors < 0).sum(0), minlength=members + 1),
    }


def measure(samples: np.ndarray, truth: np.ndarray, gap: np.ndarray, span: Span, periodic: bool) -> Sums:
    """The sums for one component: `samples` is `(member, n, y, x)`. Pairs are stacked as prediction, truth."""
    gap = gap & ~np.isnan(truth)
    true, members = truth[gap], np.stack([member[gap] for member in samples])
    if not np.isfinite(members).all():
        raise InputError("the samples are not finite everywhere in the gap")
    planes = np.stack([samples[0], truth])
    if np.isnan(planes.sum()):
        planes[:, np.isnan(planes).any(0)] = np.nan
    slopes = [slope[gap] for slope in statistics.gradient(planes, periodic)]
    gradient = _pointwise(slopes[0], slopes[1], span.grad_low, span.grad_high, 0, span.unit)
    planes = span.reduce(planes)
    return {
        **_pointwise(members[0], true, span.low, span.high, span.low, span.unit),
        **{f"grad_{name}": value for name, value in gradient.items()},
        **_ensemble((members - true) / span.unit),
        "fields": np.array(len(truth)),
        "spectrum": np.stack([statistics.spectrum(part) * len(truth) for part in planes]),
        "increments": np.stack([statistics.increment_moments(part, gap, periodic) for part in planes]),
    }


@np.errstate(divide="ignore", invalid="ignore")
def scores(sums: Sums, span: Span) -> dict[str, float]:
    """The scores of docs/scores.md. One that the data cannot define is NaN."""

    def moments(prefix: str) -> tuple[float, np.ndarray, np.ndarray]:
        error, mean, square = (sums[prefix + name] / sums[prefix + "cells"] for name in ("error", "sum", "squares"))
        return float(error), mean, square - mean**2

    def worst(predicted: np.ndarray, true: np.ndarray) -> float:
        ratios = np.abs(predicted / true - 1)
        return float(np.fmax.reduce(ratios, initial=np.nan))

    (error, mean, variance), (grad_error, _, grad_variance) = moments(""), moments("grad_")
    members = len(sums["ranks"]) - 1
    result = {
        "mse": error / np.sqrt(variance.prod()),
        "mse_rms": error / np.sqrt((variance + (mean + span.low / span.unit) ** 2).prod()),
        "nmse": error / variance[1],
        "jsd": statistics.js_divergence(*sums["histogram"]),
        "grad_mse": grad_error / np.sqrt(grad_variance.prod()),
        "grad_nmse": grad_error / grad_variance[1],
        "grad_jsd": statistics.js_divergence(*sums["grad_histogram"]),
        "mean_nmse": sums["mean_error"] / sums["cells"] / variance[1],
        "crps": sums["crps"] / sums["cells"] / np.sqrt(variance[1]),
        "spread_skill": np.sqrt((1 + 1 / members) * sums["variance"] / sums["mean_error"]) if members > 1 else np.nan,
        "spectrum_error": worst(*sums["spectrum"][:, 4:32]),
        "flatness_error": worst(*map(statistics.flatness, sums["increments"])),
    }
    return {name: float(value) for name, value in result.items()}
