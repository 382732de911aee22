"""A denoiser estimates the clean field, whatever its network predicts."""

from collections.abc import Callable
from typing import TypeAlias

import jax.numpy as jnp

from turbjax.diffusion.schedules import Level
from turbjax.types import Field

Denoiser: TypeAlias = Callable[[Field, Level], Field]


def clamp(denoiser: Denoiser, low: float = -1.0, high: float = 1.0) -> Denoiser:
    """Clip the estimate, as the authors do. It cuts off extreme events, so no default uses it."""
    return lambda x, level: jnp.clip(denoiser(x, level), low, high)
