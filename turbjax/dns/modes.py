"""The Fourier modes that dealiasing leaves: k < n/3, a third of those of the grid. Only they are stored."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

Modes: TypeAlias = jax.Array
"""`(..., k₃, k₂, k₁ ≥ 0)`, such that u = Σ û·exp(ik·x). A velocity has u, v and w on the axis before those."""


def _resized(modes: Modes, reach: int, rows: int, columns: int) -> Modes:
    """The modes up to `reach`, in FFT order in a box of `rows` × `rows` × `columns` that is otherwise zero."""
    modes = modes[..., : reach + 1]
    for axis in (-2, -3):
        modes = modes.swapaxes(axis, 0)
        between = jnp.zeros((rows - 2 * reach - 1, *modes.shape[1:]), modes.dtype)
        modes = jnp.concatenate([modes[: reach + 1], between, modes[-reach:]]).swapaxes(axis, 0)
    return jnp.pad(modes, [(0, 0)] * (modes.ndim - 1) + [(0, columns - reach - 1)])


def cross(a: Sequence[Any], b: Modes) -> Modes:
    return jnp.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def real(modes: Modes) -> Modes:
    """The nearest modes of a real field: where k₁ = 0, those at k and −k are conjugates."""
    plane = modes[..., 0]
    return modes.at[..., 0].set((plane + jnp.roll(plane[..., ::-1, ::-1], (1, 1), (-2, -1)).conj()) / 2)


@dataclasses.dataclass(frozen=True)
class Grid:
    """A box of side 2π with `points`³ points, whose arrays are `(..., z, y, x)`."""

    points: int

    @property
    def cutoff(self) -> float:
        return self.points / 3

    @property
    def reach(self) -> int:
        """The largest wavenumber along an axis."""
        return (self.points - 1) // 3

    @property
    def k(self) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Along x, y and z."""
        signed = jnp.asarray(np.fft.ifftshift(np.arange(-self.reach, self.reach + 1.0)))
        return signed[: self.reach + 1], signed[:, None], signed[:, None, None]

    @property
    def k2(self) -> jax.Array:
        kx, ky, kz = self.k
        return kx**2 + ky**2 + kz**2

    @property
    def inverse_k2(self) -> jax.Array:
        return (self.k2 > 0) / jnp.maximum(self.k2, 1)

    def to_points(self, modes: Modes, points: int = 0) -> jax.Array:
        """On this grid, or on `points`³ points, without the modes that those cannot hold."""
        points = points or self.points
        reach = min(self.reach, (points - 1) // 2)
        modes = modes if reach == self.reach else modes * (self.k2 < (points / 2) ** 2)
        return jnp.fft.irfftn(_resized(modes, reach, points, points // 2 + 1) * points**3, (points,) * 3, (-3, -2, -1))

    def to_modes(self, values: jax.Array) -> Modes:
        modes = _resized(jnp.fft.rfftn(values, axes=(-3, -2, -1)), self.reach, 2 * self.reach + 1, self.reach + 1)
        return modes * ((self.k2 < self.cutoff**2) / self.points**3)

    def adopt(self, modes: Modes) -> Modes:
        """The modes of a coarser grid, on this one."""
        return _resized(modes, modes.shape[-1] - 1, 2 * self.reach + 1, self.reach + 1)

    def project(self, u: Modes) -> Modes:
        """The part that is free of divergence."""
        along = sum(k * part for k, part in zip(self.k, u, strict=True)) * self.inverse_k2
        return jnp.stack([part - k * along for k, part in zip(self.k, u, strict=True)])

    def curl(self, u: Modes) -> Modes:
        return 1j * cross(self.k, u)

    def products(self, a: Modes, b: Modes) -> jax.Array:
        """Each mode's part in the mean of a·b over the box. Those with k₁ > 0 stand for their conjugates too."""
        return jnp.where(self.k[0] > 0, 2, 1) * (a * b.conj()).real.sum(0)

    def energy(self, u: Modes) -> jax.Array:
        return self.products(u, u).sum() / 2

    def spectrum(self, u: Modes) -> jax.Array:
        """The energy on shells rounded to the nearest k, from 0."""
        shells = jnp.sqrt(self.k2).round().astype(int).ravel()
        return jnp.bincount(shells, self.products(u, u).ravel() / 2, length=round(self.cutoff) + 1)
