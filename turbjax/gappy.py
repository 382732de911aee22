"""Filling and learning from a user's own gappy arrays, in their units and order."""

import dataclasses
import warnings

import numpy as np

from turbjax import intake
from turbjax.auto import ensemble
from turbjax.auto.trial import Options
from turbjax.errors import LeftUnfilled, require_memory
from turbjax.model import Model
from turbjax.record import Filled, Record
from turbjax.storage import PathLike
from turbjax.suitability import require_fit_for

WORKING_BYTES = 120
"""For each value: the classical fills, and the clues to their errors."""


def _take(record: Record, model: Model | None = None) -> tuple[intake.Intake, int]:
    """The series, and how many of its cells were taken for land."""
    require_memory(WORKING_BYTES * record.batch.size, "working on these fields")
    scaling = model.scaling if model else None
    taken = intake.take(record.batch, record.excluded, record.times, record.periodic, scaling, record.turns)
    if model or record.settled:
        return taken, 0
    series, land = intake.without_land(taken.series)
    return taken._replace(series=series), int(land.sum())


def _in_units(record: Record, taken: intake.Intake, result: ensemble.Ensemble) -> Filled:
    """The user's own values, with the result in their gaps."""
    scaling, excluded = taken.scaling, taken.series.excluded[np.argsort(taken.order)]
    filled = Filled.blank(record.batch, excluded, len(result.errors))
    for place, frame in enumerate(taken.order):
        cells, mean, std = filled.gap[frame], result.mean[place], result.std[place]
        np.copyto(filled.mean[frame], scaling.physical(mean), where=cells)
        np.copyto(filled.std[frame], std * np.array(scaling.scale), where=cells)
        np.copyto(filled.samples[:, frame], scaling.physical(mean + std * result.errors[:, place]), where=cells)
    return filled


def fill(
    record: Record, model: Model | None, method: str, members: int, seed: int, minutes: float, check: bool
) -> Filled:
    taken, land = _take(record, model)
    series, notes = taken.series, list(taken.notes)
    if land:
        notes.append(
            f"{land:,} cells are missing from every frame, so they are taken for land and left NaN; "
            "--fill-unseen (fill_unseen=True) fills them"
        )
        warnings.warn(notes[-1], LeftUnfilled, stacklevel=4)
    if not model and intake.unseen_regions(series).any():
        unseen = (series.gap.any(0) & ~series.measured.any(0)).sum()
        notes.append(
            f"{unseen:,} cells are missing from every frame. They are filled, but nothing there could be "
            "validated; if they are land, give a mask with --exclude (exclude=)"
        )
    if model and check:
        require_fit_for(model, series)
    if model:
        result = ensemble.by_model(series, model, members, seed)
    else:
        result = ensemble.by_trial(series, Options(method, minutes, seed, record.symmetries, record.turns), members)
    rmse = tuple(np.multiply(result.report.expected_rmse, taken.scaling.scale).tolist())
    report = dataclasses.replace(result.report, expected_rmse=rmse, notes=(*notes, *result.report.notes))
    return dataclasses.replace(_in_units(record, taken, result), report=report)


def train(record: Record, workdir: PathLike | None, minutes: float, steps: int, seed: int) -> Model:
    from turbjax.training import Budget, gappy  # The optimiser is slow to import.

    taken, _ = _take(record)
    recipe = gappy.Recipe(record.symmetries, record.turns)
    return gappy.train_gappy(taken.series, taken.scaling, workdir, Budget(minutes, steps), recipe, seed)
