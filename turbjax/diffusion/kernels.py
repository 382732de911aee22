"""Reverse steps. A kernel takes its denoiser as a function, and owns no loop."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp

from turbjax.diffusion.denoisers import Denoiser
from turbjax.diffusion.forward import noise
from turbjax.diffusion.schedules import Level
from turbjax.types import Field, Key, Tree


class State(NamedTuple):
    """The noisy field, and whatever a kernel remembers of earlier steps."""

    x: Field
    memory: Tree = ()


class Kernel(NamedTuple):
    """`init(x)` gives a state with no history. `step(key, state, level, following)` moves it to the following level."""

    init: Callable[[Field], State]
    step: Callable[[Key, State, Level, Level], State]


def from_field(kernel: Kernel, start: Field) -> Kernel:
    """The kernel, starting from this noisy field and not from the one that the driver draws."""
    return Kernel(lambda _: kernel.init(start), kernel.step)


def reverse_step(key: Key, x: Field, clean: Field, level: Level, following: Level, eta: float = 0.0) -> Field:
    """Step towards an estimate of the `clean` field, replacing a share of the noise that `eta` sets.

    x′ = α′·clean + σ′·(√(1 − s²)·(x − α·clean)/σ + s·ε), where s² = η²·(1 − (ασ′ / α′σ)²).
    """
    implied_noise = (x - level.alpha * clean) / level.sigma
    if eta:
        renewed = eta**2 * (1 - (level.alpha * following.sigma / (following.alpha * level.sigma)) ** 2)
        implied_noise = noise(key, implied_noise, Level(jnp.sqrt(1 - renewed), jnp.sqrt(renewed)))
    return following.alpha * clean + following.sigma * implied_noise


def ddim(denoiser: Denoiser, eta: float = 0.0) -> Kernel:
    """First order. It is deterministic at `eta` = 0, and the ancestral step at 1."""

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        return State(reverse_step(key, state.x, denoiser(state.x, level), level, following, eta))

    return Kernel(State, step)


def ddpm(denoiser: Denoiser) -> Kernel:
    """The paper's ancestral step: x′ ~ N((x − βε/√(1 − ᾱ)) / √(1 − β), β(1 − ᾱ′)/(1 − ᾱ)), with 1 − β = ᾱ/ᾱ′."""
    return ddim(denoiser, eta=1.0)


def dpm_solver(denoiser: Denoiser, eta: float = 0.0) -> Kernel:
    """DPM-Solver++(2M), stochastic at `eta` = 1: extrapolate the last two estimates to the middle of the step.

    The first step, and the last one to the clean field, are of first order.
    """

    def init(x: Field) -> State:
        return State(x, (jnp.zeros_like(x), jnp.full((), jnp.inf, x.dtype)))

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        earlier, earlier_length = state.memory
        clean = denoiser(state.x, level)
        length = following.log_snr - level.log_snr
        midway = clean + jnp.where(following.sigma > 0, length / (2 * earlier_length), 0) * (clean - earlier)
        return State(reverse_step(key, state.x, midway, level, following, eta), (clean, length))

    return Kernel(init, step)
