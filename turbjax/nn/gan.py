"""The GAN baseline's networks."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn

from turbjax import spectral
from turbjax.nn.gapnet import Context, Estimator
from turbjax.nn.unet import fold
from turbjax.types import Field, Mask


class Generator(nn.Module):
    """An encoder and decoder from the gappy plane to the gap. It can start from `GapNet`'s estimator."""

    widths: tuple[int, ...] = (32, 64)
    depths: tuple[int, ...] = (1, 2)
    patch: int = 4
    kriging_iterations: int = 12
    dtype: Any = jnp.float32

    @property
    def stride(self) -> int:
        return self.patch * 2 ** (len(self.widths) - 1)

    @nn.compact
    def condition(self, values: Field, unknown: Mask, power: jax.Array, tags: jax.Array) -> Context:
        estimator = Estimator(
            self.widths, self.depths, self.patch, self.kriging_iterations, self.dtype, name="estimator"
        )
        return estimator(values, unknown, power, tags)


class Discriminator(nn.Module):
    """A logit for each region of a plane. It also sees the plane whitened, so that small scales count."""

    widths: tuple[int, ...] = (16, 32, 48)
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, field: Field, gap: Mask, power: jax.Array) -> jax.Array:
        x = jnp.concatenate([field, spectral.convolve(field, power**-0.5), gap[..., None]], -1)
        for level, width in enumerate(self.widths):
            x = fold(x, 2)
            x = nn.Dense(width, dtype=self.dtype)(x) if level else x
            x = nn.leaky_relu(nn.Conv(width, (3, 3), dtype=self.dtype)(x), 0.2)
        return nn.Dense(1)(x)[..., 0]
