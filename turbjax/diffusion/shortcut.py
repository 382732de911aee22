"""A multistep kernel whose coefficients are spectral filters, fitted to the paths of a longer sampler.

Most of a step is linear, and most of a solver's error comes from treating all wavenumbers alike. With a coefficient
for each, four evaluations follow thirty.
"""

import jax
import jax.numpy as jnp

from turbjax import spectral
from turbjax.diffusion.denoisers import Denoiser
from turbjax.diffusion.kernels import Kernel, State
from turbjax.diffusion.schedules import Level
from turbjax.types import Field, Key, Mask


def departures(denoiser: Denoiser, centre: Field, gap: Mask, x: Field, level: Level) -> jax.Array:
    """The modes of how far x, and its denoised field, lie from the expected field `centre`."""
    return spectral.transform(gap[..., None] * jnp.stack([x - level.alpha * centre, denoiser(x, level) - centre]))


def filtered(denoiser: Denoiser, filters: jax.Array, centre: Field, gap: Mask) -> Kernel:
    """x′ = α′·centre + Σ filter ∗ departure, over the two `departures` of the last step and of this one.

    `filters` is `(step, 4, y, x // 2 + 1, component)`.
    """

    def init(x: Field) -> State:
        return State(x, (0, jnp.zeros(filters[0, :2].shape, complex)))

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        number, earlier = state.memory
        now = departures(denoiser, centre, gap, state.x, level)
        modes = (filters[number] * jnp.concatenate([earlier, now])).sum(0)
        x = following.alpha * centre + gap[..., None] * spectral.invert(modes, centre.shape)
        return State(x, (number + 1, now))

    return Kernel(init, step)
