"""Fourier tools for periodic fields, `(..., y, x, component)`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from turbjax.types import Field, Key, Mask


def transform(field: Field) -> jax.Array:
    return jnp.moveaxis(jnp.fft.rfft2(jnp.moveaxis(field, -1, -3)), -3, -1)


def invert(modes: jax.Array, shape: tuple[int, ...]) -> Field:
    """The field of `shape` whose `transform` is `modes`."""
    return jnp.moveaxis(jnp.fft.irfft2(jnp.moveaxis(modes, -1, -3), shape[-3:-1]), -3, -1)


def convolve(field: Field, gain: jax.Array) -> Field:
    """Multiply each mode by its `gain`, `(y, x // 2 + 1, component)`."""
    return invert(transform(field) * gain, field.shape)


def blur(field: Field, width: float | jax.Array) -> Field:
    """Convolve with a Gaussian whose deviation is `width` cells."""
    frequency2 = jnp.fft.fftfreq(field.shape[-3])[:, None, None] ** 2 + jnp.fft.rfftfreq(field.shape[-2])[:, None] ** 2
    return convolve(field, jnp.exp(-2 * (jnp.pi * width) ** 2 * frequency2))


def white_noise(key: Key, shape: tuple[int, ...]) -> jax.Array:
    """`jax.random.normal`'s numbers. Drawn along one axis, they compile many times sooner."""
    return jax.random.normal(key, (math.prod(shape),)).reshape(shape)


def random_field(key: Key, power: jax.Array, shape: tuple[int, ...]) -> Field:
    """A Gaussian field of zero mean and spectrum `power`."""
    return convolve(white_noise(key, shape), jnp.sqrt(power))


def matern(shape: tuple[int, ...], length: Any, slope: Any) -> Any:
    """The spectrum (1 + length²·k²)^−slope of unit variance, `(y, x // 2 + 1, component)`, in NumPy or JAX."""
    rows, columns = (2 - 2 * np.cos(2 * np.pi * np.fft.fftfreq(size)).astype(np.float32) for size in shape[:2])
    power = (1 + length**2 * (rows[:, None] + columns)[..., None]) ** -slope
    return (power / power.mean((0, 1)))[:, : shape[1] // 2 + 1]


def mean_power(fields: np.ndarray, quarter_turns: bool = False, vector: bool = False) -> np.ndarray:
    """The mean power of each mode of `(n, y, x, component)` fields, scaled so that unit white noise has 1.

    These are the eigenvalues of the covariance, if the fields are homogeneous and have zero mean. If `vector`,
    the first two components are u and v, which a quarter turn exchanges.
    """
    parts = np.array_split(fields, -(-len(fields) // 256))
    sums = [(np.abs(np.fft.fft2(part, axes=(1, 2), norm="ortho")) ** 2).sum(0) for part in parts]
    power = np.sum(sums, 0) / len(fields)
    if quarter_turns:
        turned = np.roll(np.rot90(power), 1, axis=0)
        power = (power + (turned[..., [1, 0, *range(2, power.shape[-1])]] if vector else turned)) / 2
    # The floor keeps the inverse covariance finite on band-limited data.
    return np.maximum(power, 1e-7 * power.max())[:, : fields.shape[2] // 2 + 1].astype(np.float32)


def krige(values: Field, unknown: Mask, power: jax.Array, iterations: int) -> Field:
    """The mean of a Gaussian field of zero mean and spectrum `power`, given `values` outside `unknown`.

    With covariance C and precision Q = C⁻¹ it solves Q_GG x_G = −Q_GS x_S by conjugate gradients, preconditioned by
    C_GG. Both are convolutions, so no matrix is formed and every field may have its own mask.
    """
    inside = unknown[..., None]
    measured = jnp.where(inside, 0, values)

    def precision(field: Field) -> Field:
        return inside * convolve(field, 1 / power)

    def covariance(field: Field) -> Field:
        return inside * convolve(field, power)

    filled, _ = jax.scipy.sparse.linalg.cg(precision, -precision(measured), M=covariance, maxiter=iterations, tol=1e-5)
    return measured + filled
