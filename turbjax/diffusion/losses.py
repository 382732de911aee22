"""Training objectives for one field."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from turbjax.diffusion.denoisers import Denoiser
from turbjax.diffusion.forward import noise
from turbjax.diffusion.schedules import Level
from turbjax.types import Field, Key, Mask


def over_gap(error: Field, gap: Mask) -> jax.Array:
    """The mean over the gap, times the root of its share of the plane: a few cells give a noisy gradient."""
    return (error.mean(-1) * gap).sum() / jnp.sqrt(jnp.maximum(gap.sum(), 1) * gap.size)


def denoising_loss(
    key: Key,
    denoiser: Denoiser,
    clean: Field,
    gap: Mask,
    level: Level,
    target: str = "v",
    weigh: Callable[[Field], Field] = jnp.ones_like,
) -> jax.Array:
    """The squared error of the implied `target` over the gap: "noise" is the paper's ε, and "v" is αε − σ·clean.

    `weigh` gives each cell's weight from the estimate. It never sees the truth, so the best denoiser stays the same.
    """
    scale = {"v": 1 / level.sigma, "noise": level.alpha / level.sigma}[target]
    estimate = denoiser(noise(key, clean, level), level)
    return over_gap(weigh(jax.lax.stop_gradient(estimate)) * (scale * (estimate - clean)) ** 2, gap)
