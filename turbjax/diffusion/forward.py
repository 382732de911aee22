"""The forward process."""

import jax.numpy as jnp

from turbjax.diffusion.schedules import Level
from turbjax.spectral import white_noise
from turbjax.types import Field, Key


def noise(key: Key, clean: Field, level: Level) -> Field:
    """Draw x ~ N(α·clean, σ²I)."""
    return level.alpha * clean + level.sigma * white_noise(key, clean.shape)


def renoise(key: Key, x: Field, level: Level, noisier: Level) -> Field:
    """Take x from `level` to a `noisier` one: any number of forward steps in one draw."""
    kept = noisier.alpha / level.alpha
    return noise(key, x, Level(kept, jnp.sqrt(jnp.maximum(noisier.sigma**2 - (kept * level.sigma) ** 2, 0))))
