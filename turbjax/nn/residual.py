"""A local network for any grid. It corrects a classical fill, and draws the errors that remain.

Both parts start at zero: untrained, it gives the classical fill, and Gaussian errors with a Matérn spectrum.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from turbjax import spectral
from turbjax.nn.gapnet import level_labels
from turbjax.nn.unet import PatchUNet, zeros
from turbjax.types import Field, Mask


class Estimate(NamedTuple):
    """In units of the classical fill's usual error."""

    change: Field
    log_spread: Field
    texture: jax.Array
    """What the denoiser is told of the field round each cell."""


def _slopes(field: Field) -> list[Field]:
    padded = jnp.pad(field, ((1, 1), (1, 1), (0, 0)), "edge")
    return [padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]]


class ResidualNet(nn.Module):
    components: int
    widths: tuple[int, ...] = (24, 40, 56)
    depths: tuple[int, ...] = (1, 1, 1)
    denoiser_width: int = 20
    dtype: Any = jnp.float32

    @property
    def stride(self) -> int:
        return 2 ** len(self.widths)

    def setup(self) -> None:
        self.estimator = PatchUNet(self.widths, self.depths, 2, 8 * self.components, self.dtype, periodic=False)
        self.denoiser = PatchUNet((self.denoiser_width,), (1,), 2, 3 * self.components, self.dtype, periodic=False)
        self.matern = self.param("matern", zeros, (2, self.components))

    def condition(self, fills: jax.Array, cells: jax.Array, unit: jax.Array) -> Estimate:
        """`fills` is `(y, x, 5, component)`: the classical fill, then four other opinions less that fill."""
        base, *opinions = jnp.moveaxis(fills, 2, 0)
        slopes = [slope / unit for slope in _slopes(base)]
        leads = [*slopes, *(opinion / (2 * unit) for opinion in opinions)]
        inputs = jnp.concatenate([base, *map(jnp.arcsinh, leads), cells], -1)
        log_spread, offset, *gains = jnp.split(self.estimator(inputs, jnp.ones(1)), 8, -1)
        change = offset + sum(gain * lead for gain, lead in zip(gains, leads, strict=True)) / 2
        # Errors grow with the distance from a measurement, which is the first of `cells`.
        log_spread = (log_spread + cells[..., :1] - 0.8).clip(-6, 4)
        return Estimate(change, log_spread, jnp.concatenate([log_spread, *map(jnp.arcsinh, slopes)], -1))

    def power(self, shape: tuple[int, ...]) -> jax.Array:
        """The spectrum of errors over their spread. The factors let few steps of the optimiser move it far."""
        return spectral.matern(shape, 3 * jnp.exp(4 * self.matern[0]), 1.8 * jnp.exp(2 * self.matern[1]))

    def denoise(self, x: Field, alpha: Any, sigma: Any, gap: Mask, texture: jax.Array) -> Field:
        """The expected error over its spread, in the gap."""
        inside, power = gap[..., None], self.power(x.shape)
        variance = alpha**2 * power + sigma**2
        wiener = spectral.convolve(inside * x, alpha * power / variance)
        rest = inside * (x - alpha * wiener) / sigma
        inputs = jnp.concatenate([wiener, rest, texture, inside], -1)
        offset, trust, gain = jnp.split(self.denoiser(inputs, level_labels(alpha, sigma)), 3, -1)
        return inside * (wiener + sigma * (offset + trust * wiener + gain * rest))
