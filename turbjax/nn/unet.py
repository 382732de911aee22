"""A small U-Net over patches. No layer runs at the field's own resolution, which is what makes it cheap."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

zeros = nn.initializers.zeros


def fold(x: jax.Array, size: int) -> jax.Array:
    """Move each `size` × `size` patch into the channels."""
    rows, columns, _ = x.shape
    patches = x.reshape(rows // size, size, columns // size, size, -1).swapaxes(1, 2)
    return patches.reshape(rows // size, columns // size, -1)


def unfold(x: jax.Array, size: int) -> jax.Array:
    rows, columns, _ = x.shape
    return x.reshape(rows, columns, size, size, -1).swapaxes(1, 2).reshape(rows * size, columns * size, -1)


def _wrap(x: jax.Array) -> jax.Array:
    x = jnp.concatenate([x[-1:], x, x[:1]], 0)
    return jnp.concatenate([x[:, -1:], x, x[:, :1]], 1)


def _normalise(x: jax.Array) -> jax.Array:
    power = jnp.mean(jnp.square(x.astype(jnp.float32)), -1, keepdims=True)
    return x * jax.lax.rsqrt(power + 1e-4).astype(x.dtype)


def _offset_waves(rows: int, columns: int) -> np.ndarray:
    """The longest periodic waves, at the offset between every two cells."""
    cells = np.indices((rows, columns)).reshape(2, -1).T / (rows, columns)
    phase = 2 * np.pi * (cells[:, None] - cells) @ np.array([[1, 0, 1, 1, 2, 0], [0, 1, 1, -1, 0, 2]])
    return 3 * np.concatenate([np.cos(phase), np.sin(phase)], -1).astype(np.float32)


class Modulate(nn.Module):
    """Normalise each cell, then scale and shift it by the embedding."""

    dtype: Any

    @nn.compact
    def __call__(self, x: jax.Array, embedding: jax.Array) -> jax.Array:
        scale, shift = jnp.split(nn.Dense(2 * x.shape[-1], kernel_init=zeros, dtype=self.dtype)(embedding), 2)
        return _normalise(x) * (1 + scale) + shift


class Residual(nn.Module):
    dtype: Any
    periodic: bool

    @nn.compact
    def __call__(self, x: jax.Array, embedding: jax.Array) -> jax.Array:
        change, padding = Modulate(self.dtype)(x, embedding), "VALID" if self.periodic else "SAME"
        for start in (nn.initializers.lecun_normal(), zeros):
            layer = nn.Conv(x.shape[-1], (3, 3), padding=padding, use_bias=False, kernel_init=start, dtype=self.dtype)
            change = layer(_wrap(nn.silu(change)) if self.periodic else nn.silu(change))
        return x + change


class Attention(nn.Module):
    """Self-attention that knows offsets but no positions, so that it commutes with periodic shifts."""

    dtype: Any
    heads: int = 4

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        rows, columns, width = x.shape
        projected = nn.Dense(3 * width, use_bias=False, dtype=self.dtype)(_normalise(x))
        query, key, value = (
            part.reshape(rows * columns, self.heads, -1).swapaxes(0, 1) for part in jnp.split(projected, 3, -1)
        )
        bias = nn.Dense(self.heads, use_bias=False, kernel_init=zeros)(_offset_waves(rows, columns)).transpose(2, 0, 1)
        weights = nn.softmax(query @ key.swapaxes(1, 2) * (width / self.heads) ** -0.5 + bias).astype(x.dtype)
        mixed = (weights @ value).swapaxes(0, 1).reshape(x.shape)
        return x + nn.Dense(width, use_bias=False, kernel_init=zeros, dtype=self.dtype)(mixed)


class PatchUNet(nn.Module):
    """Maps `(y, x, channel)` and a vector of labels to `(y, x, outputs)`, which start at zero.

    On `periodic` planes it attends to the whole plane. Otherwise it is local, and serves tiles of any size.
    """

    widths: tuple[int, ...]
    depths: tuple[int, ...]
    patch: int
    outputs: int
    dtype: Any = jnp.float32
    periodic: bool = True

    @nn.compact
    def __call__(self, inputs: jax.Array, labels: jax.Array) -> jax.Array:
        embedding = nn.silu(nn.Dense(64, dtype=self.dtype)(labels))
        x, skips = inputs, []
        for level, (width, depth) in enumerate(zip(self.widths, self.depths, strict=True)):
            x = nn.Dense(width, dtype=self.dtype)(fold(x, 2 if level else self.patch))
            for _ in range(depth):
                x = Residual(self.dtype, self.periodic)(x, embedding)
                if self.periodic and level == len(self.widths) - 1:
                    x = Attention(self.dtype)(x)
            skips.append(x)
        for skip, depth in zip(skips[-2::-1], self.depths[-2::-1], strict=True):
            x = skip + unfold(nn.Dense(4 * skip.shape[-1], kernel_init=zeros, dtype=self.dtype)(x), 2)
            for _ in range(depth):
                x = Residual(self.dtype, self.periodic)(x, embedding)
        # The stream goes out beside its normalised copy, so that extreme values are not capped.
        x = jnp.concatenate([x, Modulate(self.dtype)(x, embedding)], -1)
        head = nn.Dense(self.patch**2 * self.outputs, kernel_init=zeros, dtype=self.dtype, name="head")
        return unfold(head(x), self.patch).astype(jnp.float32)
