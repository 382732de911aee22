"""Scores that accumulate over batches, with error bars from resampling whole snapshots."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from turbjax import parallel
from turbjax.errors import InputError
from turbjax.metrics import statistics
from turbjax.metrics.sums import Span, Sums, measure, scores
from turbjax.types import as_batch, as_mask

CELLS_AT_ONCE = 2**17
RESAMPLES = 200


def _floating(values: np.ndarray) -> np.ndarray:
    return values.astype(np.result_type(values, np.float32), copy=False)


def _pieces(rows: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    """`rows`, in runs that fit the cache."""
    return np.array_split(rows, min(len(rows), -(-len(rows) * truth[0].size // CELLS_AT_ONCE)))


class Tally:
    """Its memory grows with the number of snapshots, not of fields. Components are scored apart, then averaged.

    The histograms' bins span the truth, so it first looks through all of that: `truths` yields `(truth, gap)`.
    """

    def __init__(self, truths: Iterable[tuple[np.ndarray, Any]], periodic: bool = True) -> None:
        self._periodic = periodic
        self._snapshots: dict[int, list[Sums]] = {}
        self._spans: list[Span] = []
        for truth, gap in truths:
            truth = as_batch(truth)
            gap = as_mask(gap, truth.shape[:-1], "gap")
            for rows in _pieces(np.arange(len(truth)), truth):
                spans = [Span.of(part, gap[rows], periodic) for part in np.moveaxis(_floating(truth[rows]), -1, 0)]
                self._spans = list(map(Span.union, spans, self._spans or spans))
        if not self._spans or not np.isfinite([span[:2] for span in self._spans]).all():
            raise InputError("nothing to score: the gap is empty, or the truth is not finite in it")

    def add(self, samples: np.ndarray, truth: np.ndarray, gap: Any, snapshot: Any = 0) -> None:
        """Count a batch. `samples` is shaped as `truth`, with or without a leading axis of members."""
        if truth.shape not in (samples.shape, samples.shape[1:]) or not samples.size:
            raise InputError(f"samples of shape {samples.shape} do not match the truth's {truth.shape}")
        truth = as_batch(truth)
        samples, gap = samples.reshape(-1, *truth.shape), as_mask(gap, truth.shape[:-1], "gap")
        snapshot = np.broadcast_to(snapshot, len(truth))
        numbers = np.unique(snapshot).tolist()
        pieces = [(number, rows) for number in numbers for rows in _pieces(np.flatnonzero(snapshot == number), truth)]

        def sums_of(rows: np.ndarray) -> list[Sums]:
            drawn, true = _floating(samples[:, rows]), _floating(truth[rows])
            return [
                measure(drawn[..., component], true[..., component], gap[rows], span, self._periodic)
                for component, span in enumerate(self._spans)
            ]

        for (number, _), sums in zip(pieces, parallel.on_threads(sums_of, [rows for _, rows in pieces]), strict=True):
            for new, old in zip(sums, self._snapshots.get(number, ()), strict=False):
                new.update({name: new[name] + old[name] for name in new})
            self._snapshots[number] = sums

    def state(self) -> dict[str, np.ndarray]:
        """What has been added so far, for `resume` on a tally of the same truths."""
        return {
            f"{number}/{component}/{name}": np.asarray(value)
            for number, components in self._snapshots.items()
            for component, sums in enumerate(components)
            for name, value in sums.items()
        }

    def resume(self, state: Mapping[str, np.ndarray]) -> None:
        for path, value in state.items():
            number, component, name = path.split("/")
            self._snapshots.setdefault(int(number), [{} for _ in self._spans])[int(component)][name] = value

    @property
    def snapshots(self) -> int:
        return len(self._snapshots)

    def _totals(self, weights: np.ndarray) -> list[list[Sums]]:
        """Each component's sums, for each row of weights on the snapshots."""
        weighted = [
            {name: np.tensordot(weights, [sums[name] for sums in component], 1) for name in component[0]}
            for component in zip(*self._snapshots.values(), strict=True)
        ]
        return [[{name: rows[n] for name, rows in sums.items()} for sums in weighted] for n in range(len(weights))]

    def _scores(self, total: list[Sums]) -> dict[str, float]:
        each = list(map(scores, total, self._spans))
        return {name: float(np.mean([component[name] for component in each])) for name in each[0]}

    def _resampled(self) -> list[list[Sums]]:
        chances = np.full(self.snapshots, 1 / self.snapshots)
        return self._totals(np.random.default_rng(0).multinomial(self.snapshots, chances, RESAMPLES))

    def scores(self) -> dict[str, float]:
        return self._scores(self._totals(np.ones((1, self.snapshots)))[0])

    def errors(self) -> dict[str, float]:
        """Each score's standard deviation when snapshots are drawn with replacement; NaN with a single snapshot."""
        each = [self._scores(total) for total in self._resampled()]
        return {name: float(np.std([one[name] for one in each])) if self.snapshots > 1 else np.nan for name in each[0]}

    def floors(self) -> dict[str, float]:
        """The mean `jsd` and `grad_jsd` between two such resamplings of the truth."""
        totals = self._resampled()
        first, second = (itertools.chain.from_iterable(half) for half in (totals[::2], totals[1::2]))
        pairs = list(zip(first, second, strict=True))

        def floor(name: str) -> float:
            divergences = [statistics.js_divergence(one[name][1], other[name][1]) for one, other in pairs]
            return float(np.mean(divergences)) if self.snapshots > 1 else np.nan

        return {"jsd": floor("histogram"), "grad_jsd": floor("grad_histogram")}

    @np.errstate(divide="ignore", invalid="ignore")
    def curves(self) -> dict[str, np.ndarray]:
        """What figures show of the first component, in physical units. Pairs are stacked as prediction, truth."""
        sums, span = self._totals(np.ones((1, self.snapshots)))[0][0], self._spans[0]
        curves = {
            "wavenumbers": np.arange(1, sums["spectrum"].shape[1]),
            "spectrum": sums["spectrum"][:, 1:] / sums["fields"] * span.unit**2,
            "separations": np.array(statistics.SEPARATIONS),
            "flatness": np.stack([statistics.flatness(moments) for moments in sums["increments"]]),
            "ranks": sums["ranks"] / sums["cells"],
        }
        for prefix, (low, high) in (("", span[:2]), ("grad_", span[2:])):
            width = (high - low) / statistics.BINS
            curves[prefix + "bins"] = low + width * (np.arange(statistics.BINS) + 0.5)
            curves[prefix + "pdf"] = sums[prefix + "histogram"][:, 1:-1] / (sums[prefix + "cells"] * width)
        return curves


def score(samples: Any, truth: Any, gap: Any, *, periodic: bool = True) -> dict[str, float]:
    """All scores of a reconstruction.

    Args:
        samples: Whole fields shaped as `truth`, with or without a leading axis of members.
        truth: `(y, x)`, `(n, y, x)` or `(n, y, x, component)`. Cells where it is NaN are left out.
        gap: `(y, x)` or `(n, y, x)`, True in the gap.
        periodic: Whether differences along x wrap round.
    """
    samples, truth = np.asarray(samples), np.asarray(truth)
    tally = Tally([(truth, gap)], periodic)
    tally.add(samples, truth, gap)
    return tally.scores()
