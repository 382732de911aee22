"""Fitting a model's shortcut, by least squares on the paths of its accurate sampler."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft

from turbjax import diffusion, masks, parallel
from turbjax.data.planes import Planes, shifted
from turbjax.diffusion import shortcut
from turbjax.errors import require_count
from turbjax.methods.diffusion import Palette
from turbjax.model import Model
from turbjax.nn.gapnet import Context
from turbjax.types import Observation, Tree

TEACHER = Palette(steps=31)
STOPS = np.array([7, 11, 14, 18])
"""Which of the teacher's levels are kept: log-SNRs of −4, −2, −0.5 and 1.5. They were chosen on validation planes."""
KEPT = np.append(STOPS, TEACHER.steps)
"""The stops, and the clean field."""


def _path(shared: Tree, observation: Observation) -> jax.Array:
    """The context, then the teacher's departures from its estimate: at the start, at each stop and at the end."""
    (key, model), levels = shared, TEACHER.levels()
    key, context = jax.random.fold_in(key, observation.index), model.context(observation)
    start = TEACHER.departure(key, model, context)
    kernel = diffusion.palette(TEACHER.kernel(model, context), observation)
    fields = diffusion.trajectory(
        key, diffusion.from_field(kernel, levels.alpha[0] * context.estimate + start), levels, model.shape
    )
    stops = (fields[KEPT - 1] - levels.alpha[KEPT, None, None, None] * context.estimate) * context.unknown[..., None]
    return jnp.concatenate([jnp.stack([context.estimate, context.log_spread, start]), stops])


def _departures(shared: Tree, item: Tree) -> jax.Array:
    (model, level), (context, departure) = shared, item
    x = level.alpha * context.estimate + departure
    return shortcut.departures(model.denoiser_given(context), context.estimate, context.unknown, x, level)


def _modes(fields: np.ndarray) -> np.ndarray:
    return scipy.fft.rfft2(fields, axes=(1, 2))


def _regress(terms: np.ndarray, target: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From `(n, term, mode...)` to `(n, mode...)`, shell by shell, and scaled up to the target's power."""
    side = min(shape[:2])
    shells = (
        (side * np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))).round().clip(0, side // 2 + 2)
    )
    filters = np.zeros(terms.shape[1:], np.float32)
    for shell in np.unique(shells):
        known, wanted = terms[:, :, shells == shell].astype(complex), target[:, shells == shell].astype(complex)
        products = np.einsum("namc,nbmc->cab", known, known.conj()).real
        ridge = (1e-5 * products + 1e-12) * np.eye(terms.shape[1])
        weights = np.linalg.solve(products + ridge, np.einsum("namc,nmc->ca", known, wanted.conj()).real[..., None])[
            ..., 0
        ]
        gain = np.sqrt(
            np.sum(np.abs(wanted) ** 2, (0, 1)) / (np.einsum("ca,cab,cb->c", weights, products, weights) + 1e-30)
        )
        filters[:, shells == shell] = (weights.T * gain)[:, None]
    return filters


def distil(model: Model, planes: Planes, fields: int = 512, seed: int = 0) -> Model:
    """The model with a shortcut for Palette, fitted on `fields` training planes with the gaps that it knows."""
    model.require("palette")
    fields, shape, chunk = (
        require_count(fields, "fields", 16),
        (model.shape[0], model.shape[1]),
        parallel.default_chunk(),
    )
    for_gaps, for_noise = jax.random.split(jax.random.key(seed))
    gaps = (
        masks.square(model.gap, shape)
        if model.gap
        else jax.jit(jax.vmap(lambda key: masks.mixture(key, shape)))(jax.random.split(for_gaps, fields))
    )
    observation = Observation(model.scaling.standardise(shifted(planes, np.arange(fields), seed).fields), gaps)
    paths = parallel.gather_chunks(_path, (for_noise, model), observation.take, fields, chunk)
    estimate, log_spread, start, *targets = paths.swapaxes(0, 1)
    context, levels = Context(estimate, log_spread, observation.unknown), TEACHER.levels()

    terms, filters = _modes(start)[:, None], []
    earlier = np.zeros((fields, 2, *terms.shape[2:]), np.complex64)
    for stop, target in zip(STOPS, targets, strict=False):
        filters.append(_regress(terms, _modes(target), shape))
        # Each step starts from where the shortcut really is, so it also mends the errors of the earlier ones.
        reached = observation.unknown[..., None] * scipy.fft.irfft2((filters[-1] * terms).sum(1), shape, (1, 2))
        level = diffusion.Level(levels.alpha[stop], levels.sigma[stop])
        now = parallel.gather_chunks(_departures, (model, level), parallel.rows_of((context, reached)), fields, chunk)
        terms, earlier = np.concatenate([earlier, now], 1), now
    filters.append(_regress(terms, _modes(targets[-1]), shape))
    found = {
        "alpha": levels.alpha[KEPT],
        "sigma": levels.sigma[KEPT],
        "start": filters[0][0],
        "filters": np.stack(filters[1:]),
    }
    return dataclasses.replace(model, shortcut=found)
