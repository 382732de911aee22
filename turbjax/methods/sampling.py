"""From a sampler of one standardised field to a reconstructor of many physical ones."""

from typing import Any

import numpy as np

from turbjax.diffusion import Sampler, draw
from turbjax.errors import InputError, UnsuitableModel
from turbjax.types import Key, Observation, Reconstructor


def reconstructor(sampler: Sampler, model: Any, members: int = 1, chunk: int | None = None) -> Reconstructor:
    """Give `sampler` compilation, devices, chunks and physical units. `model` needs `scaling` and `shape`."""

    def reconstruct(key: Key, observation: Observation) -> np.ndarray:
        require_shape(model, observation.values)
        drawn = draw(key, sampler, model, observation.transformed(model.scaling.standardise), members, chunk)
        samples = drawn if drawn.dtype == observation.values.dtype else np.empty_like(drawn, observation.values.dtype)
        for member, standardised in zip(samples, drawn, strict=True):
            if not np.isfinite(standardised[observation.gap]).all():
                raise InputError("the sampler gave values that are not finite")
            member[...] = model.scaling.physical(standardised)
        return observation.complete(samples)

    return reconstruct


def require_shape(model: Any, fields: np.ndarray) -> None:
    if (shape := fields.shape[1:])[-len(model.shape) :] != model.shape:
        wanted = "(" + ", ".join(map(str, ("any", "any", *model.shape)[-3:])) + ")"
        raise UnsuitableModel(
            f"the model fills fields of (y, x, component) = {wanted}, and these are {shape}; "
            "an array is read as (y, x), (n, y, x) or (n, y, x, component)"
        )
