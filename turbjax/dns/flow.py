"""The terms of ∂u/∂t + u·∇u + 2Ω e₃ × u = −∇p − νΔ²u + αΔ⁻¹u + f."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np

from turbjax.dns.modes import Grid, Modes, cross, real
from turbjax.errors import InputError
from turbjax.spectral import white_noise
from turbjax.types import Key

PAPER_POINTS = 256
FORCED = Grid(16)
"""The smallest grid that holds the forced shell."""
SHELL = (3.5, 4.5)


@dataclasses.dataclass(frozen=True)
class Flow:
    """The defaults are the paper's flow.

    Attributes:
        sink: On fewer points than the paper's, a rate of sink·(k / k_max)⁸ stands for the scales that are left out.
        forcing: f is this times a field of unit mean square, passed through a second relaxation.
        memory: The correlation time of each of the forcing's two stages. Energy enters at about forcing²·memory.
    """

    rotation: float = 8.0
    viscosity: float = 1.6e-6
    friction: float = 0.1
    sink: float = 14.0
    forcing: float = 6.5
    memory: float = 0.025

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if not 0 <= value < math.inf or (name == "memory" and not value):
                raise InputError(f"{name} must be finite and not negative, and memory not zero; got {name} = {value}")


def damping(flow: Flow, grid: Grid) -> jax.Array:
    """The rate at which each mode decays."""
    sink = flow.sink * (grid.points < PAPER_POINTS) * (grid.k2 / grid.cutoff**2) ** 4
    return flow.viscosity * grid.k2**2 + flow.friction * grid.inverse_k2 + sink


def advection(grid: Grid, u: Modes) -> Modes:
    """−u·∇u − ∇p = −P∇·(uu − w²I). Taking w² into the pressure leaves five products to transform (Basdevant, 1983)."""
    # One field at a time stays in a CPU's cache. Without the barriers, XLA's fusions slow a step by about a third.
    apart = jax.lax.optimization_barrier
    x, y, z = map(grid.to_points, apart(u))
    xx, yy, xy, xz, yz = apart([grid.to_modes(each) for each in (x * x - z * z, y * y - z * z, x * y, x * z, y * z)])
    kx, ky, kz = grid.k
    divergence = jnp.stack([kx * xx + ky * xy + kz * xz, kx * xy + ky * yy + kz * yz, kx * xz + ky * yz])
    return apart(grid.project(-1j * divergence))


def linear_map(flow: Flow, grid: Grid, time: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
    """Damping and Coriolis alone, solved exactly: each mode shrinks, and turns about k at the rate 2Ω k₃/k."""
    inverse_k, decay = jnp.sqrt(grid.inverse_k2), jnp.exp(-damping(flow, grid) * time)
    angle = 2 * flow.rotation * grid.k[2] * inverse_k * time
    return decay * jnp.cos(angle), [-decay * jnp.sin(angle) * inverse_k * k for k in grid.k]


def apply(linear: tuple[jax.Array, list[jax.Array]], u: Modes) -> Modes:
    return linear[0] * u + cross(linear[1], u)


def random_shell(key: Key, count: int) -> Modes:
    """`count` pairs of independent fields of unit mean square, free of divergence, on the forced shell of `FORCED`."""
    with jax.ensure_compile_time_eval():
        shell = np.asarray((SHELL[0] ** 2 <= FORCED.k2) & (FORCED.k2 < SHELL[1] ** 2))
    # Each mode has two free directions. Those with k₁ > 0 count twice, and the others lose half to `real`.
    directions = 2 * (2 * shell.sum() - shell[..., 0].sum())
    size = np.where(np.arange(shell.shape[-1]), 1, 2**0.5) * shell / directions**0.5
    white = jax.lax.complex(*white_noise(key, (2, count, 2, 3, *shell.shape)))
    return jax.vmap(jax.vmap(FORCED.project))(real(size / 2**0.5 * white))


def steady_forcing(key: Key) -> Modes:
    """The forcing's two stages, drawn from their stationary distribution."""
    first, other = random_shell(key, 1)[0]
    return jnp.stack([first, (first + other) / 2])


def relax(noise: Modes, flow: Flow, stages: Modes, time: jax.Array) -> Modes:
    """The exact step of dg = −g dt/τ + noise and dh = (g − h) dt/τ, whose covariance is [[1, ½], [½, ½]]."""
    span = time / flow.memory
    kept = jnp.exp(-span)
    first_variance = 1 - kept**2
    shared = (0.5 - kept**2 * (0.5 + span)) * jax.lax.rsqrt(first_variance + 1e-30)
    own = jnp.sqrt(jnp.maximum(0.5 - kept**2 * (0.5 + span + span**2) - shared**2, 0))
    first = kept * stages[0] + jnp.sqrt(first_variance) * noise[0]
    return jnp.stack([first, kept * (stages[1] + span * stages[0]) + shared * noise[0] + own * noise[1]])
