"""Scoring any reconstructor on complete planes."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from turbjax import hosts, masks, metrics, parallel, storage
from turbjax.data.planes import Planes, rows, shifted
from turbjax.errors import require_count
from turbjax.types import Observation, Reconstructor, as_mask

EXAMPLES = 4
FIELDS_AT_ONCE = 64
PROGRESS_VERSION, PROGRESS_SECONDS = 1, 10


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """
    Attributes:
        errors: Each score's error bar, from resampling whole snapshots.
        floors: `jsd` and `grad_jsd` between two samples of the truth.
        seconds: Time in the reconstructor, compilation aside.
        curves: What the figures show: `Tally.curves`, each field's error, and the first few fields.
    """

    scores: dict[str, float]
    errors: dict[str, float]
    floors: dict[str, float]
    fields: int
    snapshots: int
    members: int
    seconds: float
    curves: dict[str, np.ndarray] = dataclasses.field(repr=False)


class _Account:
    """What has been scored so far. With a `file`, it starts from what an earlier process left there."""

    def __init__(self, tally: metrics.Tally, file: Path | None) -> None:
        self.tally, self._file, self._saved_at = tally, file, time.monotonic()
        self.fields, self.seconds, self._errors = 0, 0.0, []
        if file and file.exists():
            facts, state = storage.read_archive(file, "progress", PROGRESS_VERSION)
            self.fields, self.seconds, self._errors = facts["fields"], facts["seconds"], [state.pop("field_errors")]
            tally.resume(state)

    @property
    def field_errors(self) -> np.ndarray:
        """`(2, n)`: the first member's mean square error in each field, and in its gradient."""
        return np.concatenate(self._errors, axis=1)

    def add(self, samples: np.ndarray, truth: Planes, gap: np.ndarray, seconds: float) -> None:
        self.tally.add(samples, truth.fields, gap, truth.snapshot)
        miss = (samples.reshape(-1, *truth.fields.shape)[0] - truth.fields)[..., 0]
        self._errors.append(np.mean(np.stack([miss, metrics.gradient(miss)])[:, :, gap] ** 2, -1))
        self.fields, self.seconds = self.fields + len(miss), self.seconds + seconds

    def save(self, at_once: bool) -> None:
        if self._file and (at_once or time.monotonic() - self._saved_at > PROGRESS_SECONDS):
            facts = {"fields": self.fields, "seconds": self.seconds}
            state = self.tally.state() | {"field_errors": self.field_errors}
            storage.write_archive(self._file, "progress", PROGRESS_VERSION, facts, state, compress=False)
            self._saved_at = time.monotonic()


def evaluate(
    reconstructor: Reconstructor,
    planes: Planes,
    gap: Any,
    fields: int = 256,
    seed: int = 0,
    progress: Path | None = None,
) -> Evaluation:
    """Hide `gap` in `fields` randomly shifted planes, and score what `reconstructor` makes of them.

    `gap` is the side of a centred square, or a `(y, x)` mask. The planes depend on the seed alone, so methods are
    compared on the same ones. With `progress`, a file of this evaluation's own, it goes on where it was stopped.
    """
    fields, shape = require_count(fields, "fields"), (planes.fields.shape[1], planes.fields.shape[2])
    gap = as_mask(gap, (1, *shape), "gap")[0] if np.ndim(gap) else masks.square(gap, shape)

    # Scores are summed snapshot by snapshot, which is quick only if a batch holds few of them.
    order = np.argsort(planes.snapshot[rows(planes, np.arange(fields), seed)], kind="stable")
    at_once = FIELDS_AT_ONCE * parallel.default_chunk() // 8 * hosts.count()

    def batches(start: int = 0) -> Iterator[tuple[np.ndarray, Planes]]:
        for first in range(start, fields, at_once):
            yield order[first : first + at_once], shifted(planes, order[first : first + at_once], seed)

    tally, key = metrics.Tally((batch.fields, gap) for _, batch in batches()), jax.random.key(seed)
    examples = shifted(planes, np.arange(min(EXAMPLES, fields)), seed).fields
    # This also compiles, before the clock starts.
    drawn = np.reshape(reconstructor(key, Observation(examples, gap)), (-1, *examples.shape))
    account = _Account(tally, progress)
    if account.fields:
        tqdm.write(f"Resuming from field {account.fields:,} of {fields:,}.")
    hosts.wait()  # No host may read the file after the first has moved on.
    bar = tqdm(total=fields, initial=account.fields, unit="field", leave=False, disable=None)
    with bar, contextlib.ExitStack() as stack:
        signals = stack.enter_context(storage.deferred_signals()) if progress else []
        for numbers, truth in batches(account.fields):
            observation = Observation(truth.fields, gap)
            observation.index, start = numbers, time.perf_counter()
            samples = np.asarray(reconstructor(key, observation))
            account.add(samples, truth, gap, time.perf_counter() - start)
            bar.update(len(numbers))
            account.save(at_once=(stopped := bool(signals)))
            if stopped:
                break

    curves = {"gap": gap, "truth": examples, "samples": drawn, **tally.curves()}
    curves["field_errors"], curves["grad_field_errors"] = account.field_errors
    scores = tally.scores(), tally.errors(), tally.floors()
    return Evaluation(*scores, fields, tally.snapshots, len(drawn), account.seconds, curves)


COLUMNS = ("nmse", "mean_nmse", "crps", "spread_skill", "jsd", "grad_jsd", "spectrum_error", "flatness_error")


def figure(value: float, error: float = np.nan) -> str:
    """A score as text, with its error bar if it has one."""
    if not np.isfinite(value):
        return "-"
    digits = 3 if abs(value) >= 0.01 else 4 if abs(value) >= 0.001 else 5
    return f"{value:.{digits}f}" + (f" ± {error:.{digits}f}" if np.isfinite(error) else "")


def table(evaluations: Mapping[str, Evaluation]) -> str:
    """The main scores as aligned text, a column for each method."""
    rows = [["", *evaluations]]
    rows += [[count, *(str(getattr(each, count)) for each in evaluations.values())] for count in ("fields", "members")]
    rows += [
        [name, *(figure(each.scores[name], each.errors[name]) for each in evaluations.values())] for name in COLUMNS
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
