"""Filling gaps from Python."""

import dataclasses
import functools
import sys
from typing import Any

import jax
import numpy as np

from turbjax import labelled, methods
from turbjax.diffusion import Sampler
from turbjax.errors import InputError, require_count, require_memory
from turbjax.methods.catalogue import require_gap
from turbjax.methods.sampling import require_shape
from turbjax.model import Model, load
from turbjax.storage import PathLike
from turbjax.suitability import require_suitable
from turbjax.types import Observation, as_batch

SAMPLERS: dict[str, Sampler] = {
    "palette": methods.Palette(),
    "repaint": methods.RePaint(),
    "kriging": methods.kriging_member,
}


@dataclasses.dataclass(frozen=True)
class Filled:
    """Use `mean` for point values, and `samples` for statistics: the mean is smoother than any real field.

    Attributes:
        samples: The members, on a new leading axis.
        std: Their unbiased standard deviation: zero where measured, and NaN in the gap of a single member.
        gap: True where a value was filled in.
    """

    samples: Any
    mean: Any
    std: Any
    gap: Any


def fill(
    fields: Any,
    model: Model | PathLike | None = None,
    *,
    method: str | Sampler = "palette",
    samples: int = 8,
    seed: int = 0,
    exclude: Any = None,
    check: bool = True,
    chunk: int | None = None,
) -> Filled:
    """Fill every NaN or masked cell of `fields` with an ensemble. Measured values come back bit for bit.

    Args:
        fields: `(y, x)`, `(n, y, x)` or `(n, y, x, component)`, in physical units. xarray in gives xarray out.
        model: A model, or what `load` takes.
        method: "palette", "repaint", "kriging", or a sampler such as `methods.Palette(steps=32)`.
        samples: How many members to draw for each field.
        exclude: `(y, x)`, True in cells that are neither used nor filled. They come back as NaN. An xarray
            object's coordinate `excluded` counts too.
        check: Refuse fields whose level or roughness is unlike the model's training set.
        chunk: How many members a device works on at once.
    """
    if model is None:
        raise InputError("fill needs a model: pass model=turbjax.load() for the bundled one")
    model = model if isinstance(model, Model) else load(model)
    sampler, samples = _sampler(method), require_count(samples, "samples")
    key = jax.random.key(require_count(seed, "seed", 0))
    run = functools.partial(_fill, key, methods.reconstructor(sampler, model, samples, chunk), model, samples, check)
    # Whoever holds an xarray object has imported xarray, which is too slow to import for everyone else.
    if "xarray" in sys.modules and labelled.is_labelled(fields):
        return Filled(*labelled.through(run, fields, exclude))
    return Filled(*run(fields, exclude))


def generate(model: Model, count: int = 1, *, seed: int = 0, sampler: Sampler = methods.Unconditional()) -> np.ndarray:
    """New fields from noise alone: `(count, y, x)`, with a last axis if the model has several components."""
    require_memory(24 * require_count(count, "count") * np.prod(model.shape, dtype=float), "generating")
    nothing = Observation(np.zeros((count, *model.shape), np.float32), gap=True)
    fields = methods.reconstructor(sampler, model)(jax.random.key(require_count(seed, "seed", 0)), nothing)[0]
    return fields[..., 0] if model.shape[-1] == 1 else fields


def _sampler(method: str | Sampler) -> Sampler:
    if callable(method):
        return method
    if method not in SAMPLERS:
        raise InputError(f"unknown method {method!r}; give a sampler, or one of {', '.join(SAMPLERS)}")
    return SAMPLERS[method]


def _numbers(fields: Any) -> np.ndarray:
    try:
        array = np.ma.asarray(fields)
    except ValueError as error:
        raise InputError(f"the fields do not form one array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"the fields must be real numbers, not {array.dtype}")
    return np.ma.filled(array if array.dtype.kind == "f" else array.astype(float), np.nan)


def _fill(
    key: jax.Array, reconstruct: Any, model: Model, members: int, check: bool, fields: Any, exclude: Any
) -> tuple[np.ndarray, ...]:
    fields = _numbers(fields)
    batch = as_batch(fields)
    require_memory(batch.size * ((members + 3) * (batch.itemsize + 4) + 16), "this fill")
    observation = Observation(batch, excluded=False if exclude is None else exclude)
    require_shape(model, observation)
    require_gap(model, observation.unknown[observation.gap.any((1, 2))])
    if (np.isinf(batch) & ~observation.excluded[..., None]).any():
        raise InputError("the fields hold infinities; mark a gap with NaN")
    if observation.unknown.all():
        raise InputError("no cell is measured; to draw fields from nothing, use turbjax.generate")
    if check:
        require_suitable(model, observation)

    samples = reconstruct(key, observation)
    # A cell with one NaN component is a gap to the model, but its other components are still measurements.
    gap = np.isnan(batch) & ~observation.excluded[..., None]
    np.copyto(samples, batch, where=~gap & observation.gap[..., None])
    mean, std = samples[0].copy(), np.where(observation.excluded[..., None], np.nan, np.zeros_like(batch))
    for row in np.flatnonzero(gap.any((1, 2, 3))):
        values = samples[:, row][:, gap[row]].astype(float)
        mean[row][gap[row]], std[row][gap[row]] = values.mean(0), values.std(0, ddof=1) if members > 1 else np.nan
    return samples.reshape(members, *fields.shape), *(part.reshape(fields.shape) for part in (mean, std, gap))
