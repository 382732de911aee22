"""New training fields from old ones, on the device."""

import dataclasses

import jax
import jax.numpy as jnp

from turbjax.types import Field, Key

SYMMETRIES = ("mirror_y", "mirror_x", "quarter_turns")
"""What a user may declare of gappy data."""
TAGS = 1
"""How many numbers describe a distortion. All are zero for a true field."""


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """Shifts of the periodic plane are always used; the rest must be declared.

    A mirror is no symmetry of rotating flow. It slows the memorising of a few snapshots, and the network is told of
    it by a tag, so that it does not leak into the samples.

    Attributes:
        quarter_turns: The statistics are unchanged by quarter turns.
        gain: Fields are multiplied by up to 1 ± `gain`, to stand for calmer and more energetic times.
        mirror: The share of fields that are mirrored.
        vector: The first two components are u and v, which turn with the plane. Otherwise all are scalars.
    """

    quarter_turns: bool = False
    gain: float = 0.0
    mirror: float = 0.0
    vector: bool = False


def quarter_turn(field: Field, vector: bool) -> Field:
    """Turn `(y, x, ..., component)` from y to x."""
    turned = jnp.rot90(field)
    return jnp.concatenate([turned[..., 1:2], -turned[..., :1], turned[..., 2:]], -1) if vector else turned


def mirror(field: Field, axis: int, vector: bool) -> Field:
    """Reverse y (axis 0) or x (axis 1)."""
    return jnp.flip(field, axis) * jnp.where(vector & (jnp.arange(field.shape[-1]) == 1 - axis), -1, 1)


def turned(field: Field, turns: jax.Array, vector: bool) -> Field:
    """After `turns` quarter turns, from 0 to 3."""
    options = [field]
    for _ in range(3):
        options.append(quarter_turn(options[-1], vector))
    return jnp.stack(options)[turns]


def augment(key: Key, field: Field, origin: jax.Array, settings: Augmentation) -> tuple[Field, jax.Array]:
    """A random variant of a standardised field in which physical zero is `origin`, and its tags."""
    draws = jax.random.uniform(key, (5,))
    field = jnp.roll(field, (draws[:2] * jnp.array(field.shape[:2])).astype(int), (0, 1))
    if settings.quarter_turns:
        field = turned(field, (4 * draws[2]).astype(int), settings.vector)
    mirrored = draws[3] < settings.mirror
    field = jnp.where(mirrored, mirror(field, 0, settings.vector), field)
    field = origin + (field - origin) * (1 + settings.gain * (2 * draws[4] - 1))
    return field, mirrored[None].astype(jnp.float32)
