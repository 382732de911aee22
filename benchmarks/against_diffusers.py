"""Single steps of our kernels against the schedulers of `diffusers`: the same levels, denoiser and noise."""

import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import diffusers
import jax
import jax.numpy as jnp
import numpy as np
import torch

from turbjax import diffusion
from turbjax.diffusion import Level, State
from turbjax.types import Field, Observation

TOLERANCE = 1e-4
BETAS = {"num_train_timesteps": 1000, "beta_start": 1e-4, "beta_end": 0.02, "beta_schedule": "linear"}
LEVELS = diffusion.linear_beta(1000, 1e-4, 0.02)
SHAPE = (16, 16, 1)
KEY = jax.random.key(0)
START = jax.random.normal(jax.random.key(1), SHAPE)

Comparisons = Iterator[tuple[Any, Any]]


def level(timestep: Any) -> Level:
    """Their timesteps count down from 999, and one below zero is the clean field."""
    return Level(*(jnp.asarray(part[min(999 - int(timestep), 1000)]) for part in LEVELS))


def denoiser(x: Field, at: Level) -> Field:
    return jnp.tanh(at.alpha * (x + jnp.roll(x, 1, 0))) + 0.1 * at.sigma


def tensor(field: Any) -> Any:
    return torch.tensor(np.asarray(field, np.float32))[None]


def predicted_noise(x: Field, timestep: Any) -> Any:
    at = level(timestep)
    return tensor((x - at.alpha * denoiser(x, at)) / at.sigma)


def with_noise(scheduler: Any, *keys: Any) -> Any:
    """Make the scheduler draw what our kernels draw from these keys."""
    draws = [tensor(jax.random.normal(key, SHAPE)) for key in keys]
    return mock.patch(f"{type(scheduler).__module__}.randn_tensor", side_effect=draws)


def on_our_levels(scheduler: Any) -> Any:
    """Their table of ᾱ is float32, in which 1 − ᾱ keeps only three digits at the last level."""
    snr = (LEVELS.alpha[:-1].astype(float) / LEVELS.sigma[:-1])[::-1] ** 2
    np.testing.assert_allclose(scheduler.alphas_cumprod, snr / (1 + snr), rtol=1e-5)
    scheduler.alphas_cumprod = torch.tensor(snr / (1 + snr))
    return scheduler


def ddpm() -> Comparisons:
    scheduler = on_our_levels(diffusers.DDPMScheduler(**BETAS, clip_sample=False, variance_type="fixed_small"))
    for timestep in (900, 500, 100, 20, 0):
        with with_noise(scheduler, KEY):
            theirs = scheduler.step(predicted_noise(START, timestep), timestep, tensor(START)).prev_sample
        yield diffusion.ddpm(denoiser).step(KEY, State(START), level(timestep), level(timestep - 1)).x, theirs


def ddim(eta: float) -> Comparisons:
    scheduler = on_our_levels(diffusers.DDIMScheduler(**BETAS, clip_sample=False))
    scheduler.set_timesteps(20)
    for timestep in scheduler.timesteps:
        with with_noise(scheduler, KEY):
            theirs = scheduler.step(predicted_noise(START, timestep), timestep, tensor(START), eta=eta).prev_sample
        yield diffusion.ddim(denoiser, eta).step(KEY, State(START), level(timestep), level(timestep - 50)).x, theirs


def dpm_solver(eta: float) -> Comparisons:
    scheduler = diffusers.DPMSolverMultistepScheduler(
        **BETAS, algorithm_type="sde-dpmsolver++" if eta else "dpmsolver++"
    )
    scheduler.set_timesteps(20)
    kernel, timesteps = diffusion.dpm_solver(denoiser, eta), scheduler.timesteps.tolist()
    state = kernel.init(START)
    for timestep, following in zip(timesteps, [*timesteps[1:], -1], strict=True):
        with with_noise(scheduler, KEY):
            theirs = scheduler.step(predicted_noise(state.x, timestep), timestep, tensor(state.x)).prev_sample
        state = kernel.step(KEY, state, level(timestep), level(following))
        yield state.x, theirs


def repaint() -> Comparisons:
    """They put the measurements in after a step and we before the next, so the same cells are compared apart."""
    scheduler = diffusers.RePaintScheduler(**BETAS, clip_sample=False)
    scheduler.set_timesteps(1000)
    scheduler.eta = 1.0
    gap = np.broadcast_to(np.arange(16) < 8, (16, 16))
    observation = Observation(np.cos(np.asarray(START))[None], gap).take(0)
    measured, for_step = jax.random.split(KEY)
    kernel = diffusion.repaint(diffusion.ddpm(denoiser), observation)
    for timestep in (900, 500, 100, 20):
        at, following = level(timestep), level(timestep - 1)
        seen = jnp.where(gap[..., None], START, diffusion.noise(measured, observation.values, at))
        with with_noise(scheduler, for_step):
            arguments = tensor(seen), tensor(observation.values), tensor(~gap[..., None])
            theirs = scheduler.step(predicted_noise(seen, timestep), timestep, *arguments).prev_sample[0].numpy()
        yield kernel.step(KEY, State(START), at, following).x[gap], theirs[gap]
        yield diffusion.noise(for_step, observation.values, following)[~gap], theirs[~gap]
        with with_noise(scheduler, KEY):
            yield kernel.step(KEY, State(START), following, at).x, scheduler.undo_step(tensor(START), timestep)


def main() -> None:
    checks = {
        "DDPM": ddpm(),
        "DDIM": ddim(0.0),
        "DDIM, eta 0.5": ddim(0.5),
        "DPM-Solver++(2M)": dpm_solver(0.0),
        "DPM-Solver++(2M), stochastic": dpm_solver(1.0),
        "RePaint": repaint(),
    }
    print(f"Largest differences from diffusers {diffusers.__version__}, on fields of order 1:")
    passed = True
    for name, comparisons in checks.items():
        difference = np.max([np.abs(np.asarray(ours) - np.asarray(theirs)).max() for ours, theirs in comparisons])
        passed &= bool(difference < TOLERANCE)
        print(f"  {name:30} {difference:.1e}")
    sys.exit(0 if passed else f"error: a difference exceeds {TOLERANCE}")


if __name__ == "__main__":
    main()
