"""Fitting a model's shortcut, by least squares on the paths of its accurate sampler."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import scipy

from turbjax import diffusion, masks, parallel
from turbjax.data.planes import Planes, shifted
from turbjax.diffusion import shortcut
from turbjax.errors import require_count
from turbjax.methods.diffusion import Palette
from turbjax.model import Model
from turbjax.nn.gapnet import Context
from turbjax.types import Key, Observation, Tree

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


def _shells(shape: tuple[int, ...]) -> np.ndarray:
    """Each mode's rounded wavenumber. The few modes in the corners share one."""
    side = min(shape[:2])
    wavenumber = side * np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    return wavenumber.round().clip(0, side // 2 + 2)


def _regress(terms: np.ndarray, target: np.ndarray, shells: np.ndarray) -> np.ndarray:
    """From `(n, term, mode...)` to `(n, mode...)`, shell by shell, and scaled up to the target's power."""
    filters = np.zeros(terms.shape[1:], np.float32)
    for shell in np.unique(shells):
        known, wanted = terms[:, :, shells == shell].astype(complex), target[:, shells == shell].astype(complex)
        products = np.einsum("namc,nbmc->cab", known, known.conj()).real
        overlaps = np.einsum("namc,nmc->ca", known, wanted.conj()).real
        ridge = (1e-5 * products + 1e-12) * np.eye(terms.shape[1])
        weights = np.linalg.solve(products + ridge, overlaps[..., None])[..., 0]
        power = np.einsum("ca,cab,cb->c", weights, products, weights) + 1e-30
        filters[:, shells == shell] = (weights.T * np.sqrt(np.sum(np.abs(wanted) ** 2, (0, 1)) / power))[:, None]
    return filters


def _examples(key: Key, model: Model, planes: Planes, fields: int, seed: int) -> Observation:
    """Training planes, with the gaps that the model knows."""
    shape = (model.shape[0], model.shape[1])
    values = model.scaling.standardise(shifted(planes, np.arange(fields), seed).fields)
    if model.gap:
        return Observation(values, masks.square(model.gap, shape))
    return Observation(values, jax.jit(jax.vmap(lambda key: masks.mixture(key, shape)))(jax.random.split(key, fields)))


def distil(model: Model, planes: Planes, fields: int = 512, seed: int = 0) -> Model:
    """The model with a shortcut for Palette, fitted on `fields` training planes."""
    model.require("palette")
    fields, chunk = require_count(fields, "fields", 16), parallel.default_chunk()
    for_gaps, for_noise = jax.random.split(jax.random.key(seed))
    observation = _examples(for_gaps, model, planes, fields, seed)
    paths = parallel.gather_chunks(_path, (for_noise, model), observation.take, fields, chunk)
    estimate, log_spread, start, *targets = paths.swapaxes(0, 1)
    context, levels, shells = Context(estimate, log_spread, observation.unknown), TEACHER.levels(), _shells(model.shape)

    terms, filters = _modes(start)[:, None], []
    earlier = np.zeros((fields, 2, *terms.shape[2:]), np.complex64)
    for stop, target in zip(STOPS, targets, strict=False):
        filters.append(_regress(terms, _modes(target), shells))
        # Each step starts from where the shortcut really is, so it also mends the errors of the earlier ones.
        reached = scipy.fft.irfft2((filters[-1] * terms).sum(1), model.shape[:2], (1, 2))
        items = parallel.rows_of((context, observation.unknown[..., None] * reached))
        level = diffusion.Level(levels.alpha[stop], levels.sigma[stop])
        now = parallel.gather_chunks(_departures, (model, level), items, fields, chunk)
        terms, earlier = np.concatenate([earlier, now], 1), now
    filters.append(_regress(terms, _modes(targets[-1]), shells))
    found = {"alpha": levels.alpha[KEPT], "sigma": levels.sigma[KEPT], "fields": np.array(fields)}
    return dataclasses.replace(model, shortcut=found | {"start": filters[0][0], "filters": np.stack(filters[1:])})
