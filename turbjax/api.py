"""Filling gaps, and learning to, from Python."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from turbjax import labelled, methods, parallel
from turbjax.diffusion import Sampler
from turbjax.errors import InputError, UnsuitableModel, require_count, require_memory, require_minutes
from turbjax.methods.catalogue import require_gap
from turbjax.methods.sampling import require_shape
from turbjax.model import Model, load
from turbjax.record import Filled, Record, gather
from turbjax.storage import PathLike
from turbjax.suitability import require_skill, require_suitable
from turbjax.types import Observation

SAMPLERS: dict[str, Sampler] = {
    "palette": methods.Palette(),
    "palette_undistilled": methods.Palette(distilled=False),
    "repaint": methods.RePaint(),
    "kriging": methods.kriging_member,
}


def fill(
    fields: Any,
    model: Model | PathLike | None = None,
    *,
    method: str | Sampler = "auto",
    samples: int = 8,
    seed: int = 0,
    exclude: Any = None,
    minutes: float = 5.0,
    times: Any = None,
    periodic: bool | str = False,
    symmetries: Sequence[str] = (),
    fill_unseen: bool = False,
    check: bool = True,
    chunk: int | None = None,
) -> Filled:
    """Fill every NaN or masked cell of `fields` with an ensemble. Measured values come back bit for bit.

    Args:
        fields: `(y, x)`, `(n, y, x)` or `(n, y, x, component)`, in physical units. xarray in gives xarray out.
        model: A model, or what `load` takes. Without one, the fill is learnt from the fields themselves.
        method: With a model: "palette", which "auto" means, "palette_undistilled", "repaint", "kriging", or a
            sampler. Without: "auto", or one of its candidates.
        samples: How many members to draw for each field.
        exclude: `(y, x)`, True in cells that are neither used nor filled. They come back as NaN. An xarray
            object's coordinate `excluded` counts too.
        minutes: Without a model, the most time for fitting and choosing.
        times: Each frame's time, if the steps are uneven. An xarray object brings its own.
        periodic: True, or the axes that wrap round, as in "x".
        symmetries: Those of "mirror_x", "mirror_y" and "quarter_turns" that leave the statistics unchanged.
        fill_unseen: Fill even what a long series never shows, which is otherwise taken for land.
        check: Refuse a model that does not suit the fields.
        chunk: How many members a device works on at once, for a model of periodic planes.
    """
    model = model if model is None or isinstance(model, Model) else load(model)
    samples, seed = require_count(samples, "samples"), require_count(seed, "seed", 0)
    minutes = require_minutes(minutes)
    plain, record = gather(fields, exclude, times, periodic, symmetries, fill_unseen)
    parallel.keep_compiled_code()
    batch = record.batch
    require_memory(batch.size * ((samples + 3) * (batch.itemsize + 4) + 16), "this fill")
    if model is not None:
        require_shape(model, batch)
    if model is not None and not model.base:
        filled = _sample(record, model, _sampler(method), samples, seed, check, chunk)
    else:
        filled = _learn(record, model, method, samples, seed, minutes, check)
    shape = plain.values.shape
    mean, std, gap = (plain.label(part.reshape(shape)) for part in (filled.mean, filled.std, filled.gap))
    return Filled(plain.label(filled.samples.reshape(samples, *shape), labelled.MEMBER), mean, std, gap, filled.report)


def train(
    fields: Any,
    workdir: PathLike | None = None,
    *,
    minutes: float = 30.0,
    steps: int | None = None,
    seed: int = 0,
    exclude: Any = None,
    times: Any = None,
    periodic: bool | str = False,
    symmetries: Sequence[str] = (),
) -> Model:
    """Learn to fill fields like these, of which none need be complete. It stops early once validation stalls.

    Args:
        workdir: Where to keep the model and its checkpoints. The same call resumes a run that was stopped.
        steps: A budget in steps instead of `minutes`, which makes the run repeatable.

    The other arguments are as for `fill`.
    """
    from turbjax import gappy

    steps = 0 if steps is None else require_count(steps, "steps")
    minutes, seed = require_minutes(minutes), require_count(seed, "seed", 0)
    parallel.keep_compiled_code()
    return gappy.train(gather(fields, exclude, times, periodic, symmetries)[1], workdir, minutes, steps, seed)


def generate(model: Model, count: int = 1, *, seed: int = 0, sampler: Sampler = methods.Unconditional()) -> np.ndarray:
    """New fields from noise alone: `(count, y, x)`, with a last axis if the model has several components."""
    model.require("generate")
    require_memory(24 * require_count(count, "count") * np.prod(model.shape, dtype=float), "generating")
    nothing = Observation(np.zeros((count, *model.shape), np.float32), gap=True)
    fields = methods.reconstructor(sampler, model)(jax.random.key(require_count(seed, "seed", 0)), nothing)[0]
    return fields[..., 0] if model.shape[-1] == 1 else fields


def _sampler(method: str | Sampler) -> Sampler:
    if callable(method):
        return method
    if method not in ("auto", *SAMPLERS):
        raise InputError(f"unknown method {method!r} for this model; give a sampler, or one of {', '.join(SAMPLERS)}")
    return SAMPLERS["palette" if method == "auto" else method]


def _learn(
    record: Record, model: Model | None, method: Any, members: int, seed: int, minutes: float, check: bool
) -> Filled:
    """With a model of any grid, or with none."""
    from turbjax import gappy  # Slow to import, and the bundled models need none of it.
    from turbjax.auto.candidates import METHODS

    if model is not None and method not in ("auto", "palette"):
        raise UnsuitableModel(f"a model that was trained on gappy data serves only palette, not {method!r}")
    if model is None and method not in METHODS:
        raise InputError(f"the method {method!r} needs a model, or is unknown; without one, try {', '.join(METHODS)}")
    if not (np.isnan(record.batch).any(-1) & ~record.excluded).any():
        return Filled.blank(record.batch, record.excluded, members)
    return gappy.fill(record, model, method, members, seed, minutes, check)


def _sample(
    record: Record, model: Model, sampler: Sampler, members: int, seed: int, check: bool, chunk: int | None
) -> Filled:
    """With a model of periodic planes."""
    batch, observation = record.batch, Observation(record.batch, excluded=record.excluded)
    require_gap(model, observation.unknown[observation.gap.any((1, 2))])
    if check and observation.gap.any():
        require_suitable(model, observation)
        require_skill(model, observation)

    samples = methods.reconstructor(sampler, model, members, chunk)(jax.random.key(seed), observation)
    # A cell with one NaN component is a gap to the model, but its other components are still measurements.
    gap = np.isnan(batch) & ~observation.excluded[..., None]
    np.copyto(samples, batch, where=~gap & observation.gap[..., None])
    mean, std = samples[0].copy(), np.where(observation.excluded[..., None], np.nan, np.zeros_like(batch))
    for row in np.flatnonzero(gap.any((1, 2, 3))):
        values = samples[:, row][:, gap[row]].astype(float)
        mean[row][gap[row]], std[row][gap[row]] = values.mean(0), values.std(0, ddof=1) if members > 1 else np.nan
    return Filled(samples, mean, std, gap)
