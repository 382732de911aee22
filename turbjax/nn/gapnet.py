"""One network for every gap: exact Gaussian estimates, and two small U-Nets that learn what those miss.

The first looks at the measurements once, and corrects kriging. The second runs at every step, and corrects a Wiener
filter. Both start at zero, so an untrained network already samples a Gaussian field with the right spectrum.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from turbjax import spectral
from turbjax.nn.unet import PatchUNet, zeros
from turbjax.types import Field, Mask


class Context(NamedTuple):
    """What the measurements say about a field. It is the same for all steps and members."""

    estimate: Field
    """The measurements, with the expected field in the gap."""
    log_spread: Field
    """The logarithm of that estimate's expected error."""
    unknown: Mask


def blank_context(shape: tuple[int, ...]) -> Context:
    """Nothing is measured."""
    return Context(jnp.zeros(shape), jnp.zeros(shape), jnp.ones(shape[:-1], bool))


def wiener_change(x: Field, alpha: Any, sigma: Any, context: Context, power: jax.Array) -> Field:
    """What `x` adds to the context's estimate, if the rest of the field is Gaussian with spectrum `power`."""
    inside = context.unknown[..., None]
    gain = alpha * power / (alpha**2 * power + sigma**2)
    return inside * spectral.convolve(inside * (x - alpha * context.estimate), gain)


def level_labels(alpha: Any, sigma: Any) -> jax.Array:
    phases = 2 * jnp.log(alpha / sigma).clip(-7, 7) * jnp.array([0.1, 0.2, 0.4, 0.8])
    return jnp.concatenate([jnp.sin(phases), jnp.cos(phases)])


def _pair(field: Field, rows: int, columns: int) -> Field:
    """The sum of each cell's two neighbours at this offset and the opposite one."""
    return jnp.roll(field, (rows, columns), (0, 1)) + jnp.roll(field, (-rows, -columns), (0, 1))


def _stencils(field: Field) -> list[Field]:
    """The field, and second differences in each direction at two lengths: a basis for local, oriented filters."""
    pair = functools.partial(_pair, field)
    return [
        field,
        (pair(0, 1) + pair(1, 0)) / 2,
        (pair(0, 1) - pair(1, 0)) / 2,
        (pair(1, 1) - pair(1, -1)) / 2,
        (pair(0, 2) - pair(2, 0)) / 2,
        (pair(1, 2) + pair(2, 1) - pair(1, -2) - pair(2, -1)) / 8**0.5,
    ]


class Sharpener(nn.Module):
    """A correction to each cell from its near neighbours, for what is finer than a patch, such as a cyclone's eye."""

    width: int

    @nn.compact
    def __call__(self, field: Field, hints: list[Field], labels: jax.Array) -> Field:
        dips = [_pair(field, 0, reach) + _pair(field, reach, 0) - 4 * field for reach in (1, 2)]
        scale, shift = jnp.split(nn.Dense(4 * self.width)(labels), 2)
        hidden = nn.Dense(2 * self.width)(jnp.concatenate([field, dips[0], dips[1] / 2, *hints], -1))
        value, gate = jnp.split(hidden * (1 + scale / 2) + shift, 2, -1)
        return nn.Dense(field.shape[-1], kernel_init=zeros)(value * nn.silu(gate)) / 8


class Estimator(nn.Module):
    """The expected field given the measurements, and its expected error."""

    widths: tuple[int, ...]
    depths: tuple[int, ...]
    patch: int
    kriging_iterations: int
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, values: Field, unknown: Mask, power: jax.Array, tags: jax.Array) -> Context:
        inside = unknown[..., None]
        kriged = spectral.krige(values, unknown, power, self.kriging_iterations)
        down, across = (jnp.roll(kriged, 1, axis) - jnp.roll(kriged, -1, axis) for axis in (0, 1))
        # Streaks that reach the gap's edge go on inside it, so their direction is given outright.
        streaks = [2 * part / (0.5 + across**2 + down**2) for part in (across**2 - down**2, 2 * across * down)]
        inputs = jnp.concatenate([kriged, spectral.convolve(kriged, power**-0.5), *streaks, inside], -1)
        unet = PatchUNet(self.widths, self.depths, self.patch, 4 * values.shape[-1], self.dtype)
        offset, slide_down, slide_across, log_spread = jnp.split(unet(inputs, jnp.append(tags, 1)), 4, -1)
        change = offset + slide_down * down + slide_across * across
        return Context(kriged + inside * change, inside * (log_spread - 0.5), unknown)


class GapNet(nn.Module):
    """Works on one standardised, periodic field with spectrum `power`. `tags` mark distorted training fields.

    Attributes:
        sharpener_width: The width of the one layer that runs on every cell, or 0 for none.
        floor: For a quantity that cannot be negative, where its zero lies. Estimates approach it smoothly.
    """

    widths: tuple[int, ...] = (64, 96)
    depths: tuple[int, ...] = (1, 2)
    estimator_widths: tuple[int, ...] = (32, 64)
    estimator_depths: tuple[int, ...] = (1, 2)
    patch: int = 4
    kriging_iterations: int = 12
    sharpener_width: int = 6
    floor: tuple[float, ...] = ()
    dtype: Any = jnp.float32

    @property
    def stride(self) -> int:
        """A field's sides must be multiples of this."""
        return self.patch * 2 ** (max(len(self.widths), len(self.estimator_widths)) - 1)

    def setup(self) -> None:
        self.estimator = Estimator(
            self.estimator_widths, self.estimator_depths, self.patch, self.kriging_iterations, self.dtype
        )

    def condition(self, values: Field, unknown: Mask, power: jax.Array, tags: jax.Array) -> Context:
        context = self.estimator(values, unknown, power, tags)
        return jax.tree.map(functools.partial(jnp.where, unknown.all()), blank_context(values.shape), context)

    @nn.compact
    def denoise(self, x: Field, alpha: Any, sigma: Any, context: Context, power: jax.Array, tags: jax.Array) -> Field:
        """The expected clean field. Only the unknown cells of `x` are read."""
        inside = context.unknown[..., None]
        variance = alpha**2 * power + sigma**2
        wiener = wiener_change(x, alpha, sigma, context, power)
        white = spectral.convolve(jnp.where(inside, x, alpha * context.estimate), variance**-0.5)

        # Small scales are nearly Gaussian, with a strength and direction that vary from place to place. The products
        # measure those, and the U-Net answers with a gain for each stencil in each cell.
        stencils = _stencils(white)
        products = [(white * stencil) * jax.lax.rsqrt(4 + (white * stencil) ** 2 / 4) for stencil in stencils]
        inputs = jnp.concatenate([context.estimate + wiener, wiener, white, *products, context.log_spread, inside], -1)
        labels = jnp.concatenate([level_labels(alpha, sigma), tags, inside.all()[None]])
        terms = 2 + len(stencils)
        unet = PatchUNet(self.widths, self.depths, self.patch, terms * x.shape[-1], self.dtype, name="denoiser")
        trust, offset, *gains = jnp.split(unet(inputs, labels), terms, -1)

        change = offset + sum(gain * stencil for gain, stencil in zip(gains, stencils, strict=True))
        # Each mode's correction is scaled to the error that the Wiener filter leaves in it.
        change = spectral.convolve(inside * change, jnp.sqrt(power / variance)) + trust * wiener
        clean = context.estimate + wiener + inside * sigma * change
        if self.sharpener_width:
            clean += inside * sigma * Sharpener(self.sharpener_width)(clean, [white, offset, gains[0]], labels)
        if self.floor:
            floor, softness = jnp.array(self.floor), sigma / 4
            clean = jnp.where(inside, floor + softness * nn.softplus((clean - floor) / softness), clean)
        return clean
