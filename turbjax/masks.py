"""Gap shapes, `(y, x)` and True in the gap."""

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import spectral
from turbjax.errors import require_count
from turbjax.types import Key, Mask

Shape = tuple[int, int]


def square(side: int, shape: Shape = (64, 64)) -> np.ndarray:
    """The paper's gap: a centred square that leaves something measured."""
    side = require_count(side, "the side of the gap", most=min(shape) - 1)
    with jax.ensure_compile_time_eval():
        return np.asarray(_centred(side, shape))


def _box(corner: jax.Array, sides: jax.Array, shape: Shape) -> Mask:
    rows, columns = ((jnp.arange(size) - corner[axis]) % size < sides[axis] for axis, size in enumerate(shape))
    return rows[:, None] & columns


def _centred(side: int | jax.Array, shape: Shape) -> Mask:
    return _box((jnp.array(shape) - side) // 2, jnp.full(2, side), shape)


def random_square(key: Key, shape: Shape) -> Mask:
    """A centred square. Large ones, which are the hard ones, come more often."""
    return _centred(1 + (jax.random.uniform(key) ** 0.6 * (min(shape) - 1)).astype(int), shape)


def random_rectangle(key: Key, shape: Shape) -> Mask:
    """A rectangle anywhere, which may wrap round or span the plane as a band."""
    corner, sides = jax.random.uniform(key, (2, 2)) * jnp.array(shape)
    return _box(corner.astype(int), 2 + (1.2 * sides).astype(int), shape)


def random_pixels(key: Key, shape: Shape) -> Mask:
    """Scattered cells: from a few dropouts to all but a few probes."""
    cells, cover = jax.random.split(key)
    return jax.random.uniform(cells, shape) < jnp.sqrt(jax.random.uniform(cover, minval=0.002, maxval=0.99))


def random_blobs(key: Key, shape: Shape) -> Mask:
    """Clouds: where smooth noise exceeds a threshold."""
    cells, size, cover = jax.random.split(key, 3)
    width = jax.random.uniform(size, minval=1.0, maxval=min(shape) / 8)
    smooth = spectral.blur(spectral.white_noise(cells, (*shape, 1)), width)
    return jax.nn.standardize(smooth[..., 0], axis=(0, 1), epsilon=0) > jax.random.uniform(cover, minval=-1.2, maxval=1)


def mixture(key: Key, shape: Shape) -> Mask:
    """A gap of any kind, for training one model to fill them all."""
    shares = {random_square: 0.62, random_rectangle: 0.14, random_pixels: 0.08, random_blobs: 0.16}
    kind, draw = jax.random.split(key)
    return jax.random.choice(kind, jnp.stack([make(draw, shape) for make in shares]), p=jnp.array([*shares.values()]))
