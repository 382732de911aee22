"""The paper's network: the U-Net of Dhariwal and Nichol (2021), at the authors' size by default."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn

from turbjax.nn.gapnet import Context
from turbjax.nn.unet import zeros
from turbjax.types import Field, Mask


def _norm(x: jax.Array) -> jax.Array:
    # Flax takes the first axis for the batch.
    return nn.GroupNorm(min(32, x.shape[-1]), epsilon=1e-5, dtype=x.dtype)(x[None])[0]


class Block(nn.Module):
    """A residual block with scale-and-shift conditioning, which may also halve or double the resolution."""

    width: int
    dropout: float
    resize: str = ""

    def _resized(self, x: jax.Array) -> jax.Array:
        if self.resize == "down":
            return nn.avg_pool(x, (2, 2), (2, 2))
        return x.repeat(2, 0).repeat(2, 1) if self.resize == "up" else x

    @nn.compact
    def __call__(self, x: jax.Array, embedding: jax.Array) -> jax.Array:
        change = nn.Conv(self.width, (3, 3), dtype=x.dtype)(self._resized(nn.silu(_norm(x))))
        scale, shift = jnp.split(nn.Dense(2 * self.width, dtype=x.dtype)(nn.silu(embedding)), 2)
        change = nn.silu(_norm(change) * (1 + scale) + shift)
        change = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))(change)
        skip = self._resized(x) if x.shape[-1] == self.width else nn.Dense(self.width, dtype=x.dtype)(x)
        return skip + nn.Conv(self.width, (3, 3), kernel_init=zeros, dtype=x.dtype)(change)


class PaperUNet(nn.Module):
    """It predicts ε from the measured plane and the noisy one, and is not told the mask."""

    width: int = 64
    multipliers: tuple[int, ...] = (1, 2, 4, 8)
    blocks: int = 2
    head_width: int = 32
    dropout: float = 0.2
    dtype: Any = jnp.float32

    @property
    def stride(self) -> int:
        return 2 ** (len(self.multipliers) - 1)

    def condition(self, values: Field, unknown: Mask, power: jax.Array, tags: jax.Array) -> Context:
        return Context(values, jnp.zeros_like(values), unknown)

    @nn.compact
    def denoise(self, x: Field, alpha: Any, sigma: Any, context: Context, power: jax.Array, tags: jax.Array) -> Field:
        phases = alpha**2 * 1e4 ** -jnp.linspace(0, 1, self.width // 2, endpoint=False)
        embedding = nn.Dense(4 * self.width)(jnp.concatenate([jnp.cos(phases), jnp.sin(phases)]))
        embedding = nn.Dense(4 * self.width)(nn.silu(embedding))
        noisy = jnp.where(context.unknown[..., None], x, context.estimate)
        widths = [self.width * multiplier for multiplier in self.multipliers]

        stack = [nn.Conv(widths[0], (3, 3), dtype=self.dtype)(jnp.concatenate([context.estimate, noisy], -1))]
        for level, width in enumerate(widths):
            if level:
                stack.append(Block(widths[level - 1], self.dropout, "down")(stack[-1], embedding))
            for _ in range(self.blocks):
                stack.append(Block(width, self.dropout)(stack[-1], embedding))

        hidden = Block(widths[-1], self.dropout)(stack[-1], embedding)
        attention = nn.MultiHeadAttention(widths[-1] // self.head_width, dtype=self.dtype, out_kernel_init=zeros)
        hidden += attention(_norm(hidden).reshape(-1, widths[-1])).reshape(hidden.shape)
        hidden = Block(widths[-1], self.dropout)(hidden, embedding)

        for level, width in reversed(list(enumerate(widths))):
            for _ in range(self.blocks + 1):
                hidden = Block(width, self.dropout)(jnp.concatenate([hidden, stack.pop()], -1), embedding)
            if level:
                hidden = Block(width, self.dropout, "up")(hidden, embedding)
        noise = nn.Conv(x.shape[-1], (3, 3), kernel_init=zeros)(nn.silu(_norm(hidden)))
        return (x - sigma * noise) / alpha
