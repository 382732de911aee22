"""Diffusion as pure functions. docs/samplers.md shows how they compose."""

from turbjax.diffusion.conditioning import palette, repaint, with_jumps
from turbjax.diffusion.denoisers import Denoiser, clamp, guide, harmonise
from turbjax.diffusion.driver import Sampler, draw, sample, trajectory
from turbjax.diffusion.forward import noise, renoise
from turbjax.diffusion.kernels import Kernel, State, ddim, ddpm, dpm_solver, from_field, reverse_step
from turbjax.diffusion.losses import denoising_loss, over_gap
from turbjax.diffusion.schedules import (
    Level,
    Schedule,
    evaluations,
    even_log_snr,
    from_log_snr,
    level_at,
    linear_beta,
    resample,
)

__all__ = [
    "Denoiser",
    "Kernel",
    "Level",
    "Sampler",
    "Schedule",
    "State",
    "clamp",
    "ddim",
    "ddpm",
    "denoising_loss",
    "dpm_solver",
    "draw",
    "evaluations",
    "even_log_snr",
    "from_field",
    "from_log_snr",
    "guide",
    "harmonise",
    "level_at",
    "linear_beta",
    "noise",
    "over_gap",
    "palette",
    "renoise",
    "repaint",
    "resample",
    "reverse_step",
    "sample",
    "trajectory",
    "with_jumps",
]
