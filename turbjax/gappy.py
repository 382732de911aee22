"""Filling and learning from a user's own gappy arrays, in their units and order."""

import dataclasses
import tempfile
import warnings

import numpy as np

from turbjax import intake
from turbjax.auto import choice, ensemble
from turbjax.auto.report import Report
from turbjax.errors import LeftUnfilled, require_memory
from turbjax.model import Model
from turbjax.record import Record
from turbjax.storage import PathLike
from turbjax.suitability import require_fit_for

WORKING_BYTES = 120
"""For each value: the classical fills, and the clues to their errors."""


def _take(record: Record, model: Model | None = None) -> intake.Intake:
    require_memory(WORKING_BYTES * record.batch.size, "working on these fields")
    taken = intake.take(
        record.batch, record.excluded, record.times, record.periodic, model.scaling if model else None, record.turns
    )
    if model or record.settled:
        return taken
    series, land = intake.without_land(taken.series)
    note = (
        f"{land.sum():,} cells are missing from every frame, so they are taken for land and left NaN; "
        "--fill-unseen (fill_unseen=True) fills them"
    )
    return taken._replace(series=series, notes=taken.notes + [note] * bool(land.any()))


def fill(
    record: Record, model: Model | None, method: str, members: int, seed: int, minutes: float, check: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Report]:
    """The members, mean, deviation and filled cells, and the report."""
    series, scaling, order, notes = _take(record, model)
    if model:
        if check:
            require_fit_for(model, series)
        result = ensemble.by_model(series, model, members, seed)
    else:
        result = ensemble.by_trial(
            series, choice.Options(method, minutes, seed, record.symmetries, record.turns), members
        )
    if (series.excluded != record.excluded[order]).any():
        warnings.warn(notes[-1], LeftUnfilled, stacklevel=3)
    if not model and intake.unseen_regions(series).any():
        unseen = (series.gap.any(0) & ~series.measured.any(0)).sum()
        notes.append(
            f"{unseen:,} cells are missing from every frame. They are filled, but nothing there could be "
            "validated; if they are land, give a mask with --exclude (exclude=)"
        )

    blank = np.where(series.excluded[np.argsort(order), ..., None], np.nan, record.batch)
    gap = np.isnan(blank) & ~series.excluded[np.argsort(order), ..., None]
    samples, mean, std = (
        np.repeat(blank[None], members, 0),
        blank,
        np.where(np.isnan(blank), np.nan, np.zeros_like(blank)),
    )
    for place, frame in enumerate(order):
        cells, deviation = gap[frame], result.std[place]
        np.copyto(mean[frame], scaling.physical(result.mean[place]), where=cells)
        np.copyto(std[frame], deviation * np.array(scaling.scale), where=cells)
        np.copyto(
            samples[:, frame], scaling.physical(result.mean[place] + deviation * result.errors[:, place]), where=cells
        )
    rmse = tuple(np.multiply(result.report.expected_rmse, scaling.scale).tolist())
    return (
        samples,
        mean,
        std,
        gap,
        dataclasses.replace(result.report, expected_rmse=rmse, notes=(*notes, *result.report.notes)),
    )


def train(record: Record, workdir: PathLike | None, minutes: float, steps: int, seed: int) -> Model:
    from turbjax.training import Budget, gappy  # The optimiser is slow to import.

    budget, recipe = Budget(minutes, steps), gappy.Recipe(record.symmetries, record.turns)
    series, scaling, *_ = _take(record)
    with tempfile.TemporaryDirectory(prefix="turbjax-") as scratch:
        return gappy.train_gappy(series, scaling, scratch if workdir is None else workdir, budget, recipe, seed)
