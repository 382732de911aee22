"""A denoiser estimates the clean field, whatever its network predicts."""

from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp

from turbjax import spectral
from turbjax.diffusion.schedules import Level
from turbjax.types import Field, Observation

Denoiser: TypeAlias = Callable[[Field, Level], Field]


def clamp(denoiser: Denoiser, low: float = -1.0, high: float = 1.0) -> Denoiser:
    """Clip the estimate, as the authors do. It cuts off extreme events, so no default uses it."""
    return lambda x, level: jnp.clip(denoiser(x, level), low, high)


def guide(denoiser: Denoiser, weak: Denoiser, strength: float, until: float) -> Denoiser:
    """Lean away from a `weak` denoiser while the log-SNR is below `until`: D + strength·(D − weak).

    A small network learns only part of what separates the truth from the weak one. This is the autoguidance of
    Karras et al. (2024).
    """

    def guided(x: Field, level: Level) -> Field:
        clean = denoiser(x, level)
        return clean + jnp.where(level.log_snr < until, strength, 0) * (clean - weak(x, level))

    return guided


def harmonise(denoiser: Denoiser, observation: Observation, power: jax.Array, iterations: int) -> Denoiser:
    """Carry the estimate's misfit to the measurements into the gap: D + krige(measured − D).

    An unconditional denoiser sees the measurements only through noise. For a Gaussian field of spectrum `power`, its
    error has the spectrum σ²·power / (α²·power + σ²), and kriging with that gives the conditional denoiser exactly.
    """

    def harmonised(x: Field, level: Level) -> Field:
        clean, error_power = denoiser(x, level), power / (level.alpha**2 * power + level.sigma**2)
        return clean + spectral.krige(observation.values - clean, observation.unknown, error_power, iterations)

    return harmonised
