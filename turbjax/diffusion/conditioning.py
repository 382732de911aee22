"""The paper's two ways to make any kernel respect measurements."""

import jax
import jax.numpy as jnp

from turbjax.diffusion.forward import noise, renoise
from turbjax.diffusion.kernels import Kernel, State
from turbjax.diffusion.schedules import Level, is_jump
from turbjax.types import Key, Observation


def with_jumps(kernel: Kernel) -> Kernel:
    """Let a kernel follow a schedule that goes back and forth. A jump calls no denoiser, and erases the history."""

    def jump(key: Key, state: State, level: Level, following: Level) -> State:
        return kernel.init(renoise(key, state.x, level, following))

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        return jax.lax.cond(is_jump(level, following), jump, kernel.step, key, state, level, following)

    return Kernel(kernel.init, step)


def repaint(kernel: Kernel, observation: Observation) -> Kernel:
    """Before each step of an unconditional kernel, put in the measurements, noised to that same level.

    x̃ = x in the gap, and α·measured + σ·ε elsewhere. For resampling, give the driver a schedule from `resample`.
    """

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        for_measured, for_step = jax.random.split(key)
        x = jnp.where(observation.unknown[..., None], state.x, noise(for_measured, observation.values, level))
        state = kernel.step(for_step, state._replace(x=x), level, following)
        return state._replace(x=jnp.where(following.sigma > 0, state.x, observation.paste(state.x)))

    return with_jumps(Kernel(kernel.init, step))


def palette(kernel: Kernel, observation: Observation) -> Kernel:
    """Keep the noise in the gap, and the measurements clean. The kernel's denoiser must be a conditional one."""

    def step(key: Key, state: State, level: Level, following: Level) -> State:
        state = kernel.step(key, state, level, following)
        return state._replace(x=observation.paste(state.x))

    return Kernel(lambda x: kernel.init(observation.paste(x)), step)
