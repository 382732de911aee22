"""New training fields from old ones, on the device."""

import dataclasses

import jax
import jax.numpy as jnp

from turbjax.types import Field, Key

TAGS = 1
"""How many numbers describe a distortion. All are zero for a true field."""


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """Shifts of the periodic plane are always used; the rest must be declared.

    A mirror is no symmetry of rotating flow. It slows the memorising of a few snapshots, and the network is told of
    it by a tag, so that it does not leak into the samples.

    Attributes:
        quarter_turns: The statistics are unchanged by quarter turns, and the components are scalars.
        gain: Fields are multiplied by up to 1 ± `gain`, to stand for calmer and more energetic times.
        mirror: The share of fields that are mirrored.
    """

    quarter_turns: bool = False
    gain: float = 0.0
    mirror: float = 0.0


def augment(key: Key, field: Field, origin: jax.Array, settings: Augmentation) -> tuple[Field, jax.Array]:
    """A random variant of a standardised field in which physical zero is `origin`, and its tags."""
    draws = jax.random.uniform(key, (5,))
    field = jnp.roll(field, (draws[:2] * jnp.array(field.shape[:2])).astype(int), (0, 1))
    if settings.quarter_turns:
        field = jnp.stack([jnp.rot90(field, turns) for turns in range(4)])[(4 * draws[2]).astype(int)]
    mirrored = draws[3] < settings.mirror
    field = jnp.where(mirrored, field[::-1], field)
    field = origin + (field - origin) * (1 + settings.gain * (2 * draws[4] - 1))
    return field, mirrored[None].astype(jnp.float32)
