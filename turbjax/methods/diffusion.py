"""The built-in samplers: each composes a schedule, a denoiser and a kernel."""

import dataclasses

import jax
import jax.numpy as jnp

from turbjax import diffusion, spectral
from turbjax.diffusion import Denoiser, Kernel, Level, Schedule, shortcut
from turbjax.errors import InputError, require_count
from turbjax.model import Model
from turbjax.nn.gapnet import Context
from turbjax.types import Field, Key, Observation

GUIDED_UNTIL = 2.0
START_ITERATIONS = 12
SHORTCUT_GUIDANCE = 0.02
"""The filters hold the teacher's guidance. This much more restores the flatness that least squares loses."""
SOLVERS = {"dpm_solver": diffusion.dpm_solver, "ddim": diffusion.ddim}


def _guided(model: Model, context: Context, strength: float) -> Denoiser:
    denoiser = model.denoiser_given(context)
    return diffusion.guide(denoiser, model.linear_denoiser(context), strength, GUIDED_UNTIL) if strength else denoiser


@dataclasses.dataclass(frozen=True)
class Unconditional:
    """Generate a whole field, ignoring any measurements.

    Attributes:
        solver: "dpm_solver" or "ddim".
        eta: From 0, deterministic, to 1. The paper's ancestral step is "ddim" at 1.
        spacing: "log_snr" for levels even from `first` to `last`, or "linear_beta" for the paper's.
        guidance: How far to lean away from the linear denoiser, while structures form. It restores the sharpness of
            cyclones' eyes, and with it the flatness.
        clamp: Clip estimates to [−1, 1] as the authors do, for models with their scaling.
    """

    steps: int = 16
    solver: str = "dpm_solver"
    eta: float = 0.0
    spacing: str = "log_snr"
    first: float = -10.0
    last: float = 7.5
    guidance: float = 0.11
    clamp: bool = False

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(f"unknown solver {self.solver!r}; choose from {', '.join(SOLVERS)}")
        if self.spacing not in ("log_snr", "linear_beta"):
            raise InputError(f"unknown spacing {self.spacing!r}; choose from log_snr, linear_beta")
        if not 0 <= self.eta <= 1:
            raise InputError(f"eta must be from 0 to 1, not {self.eta}")
        self.levels()

    def levels(self) -> Schedule:
        if self.spacing == "linear_beta":
            return diffusion.linear_beta(self.steps)
        return diffusion.even_log_snr(self.steps, self.first, self.last)

    def kernel(self, model: Model, context: Context) -> Kernel:
        return self._solver(_guided(model, context, self.guidance))

    def _solver(self, denoiser: Denoiser) -> Kernel:
        return SOLVERS[self.solver](diffusion.clamp(denoiser) if self.clamp else denoiser, self.eta)

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("generate")
        return diffusion.sample(key, self.kernel(model, model.context()), self.levels(), model.shape)


@dataclasses.dataclass(frozen=True)
class Palette(Unconditional):
    """Denoise the gap alone, with a network that sees the clean measurements.

    Attributes:
        scatter: Members start from the expected field, plus this many times a random field of the flow's spectrum.
            Only its largest scales outlast the first level's noise. It calibrates the spread.
        distilled: Take the model's shortcut of four steps, if it has one and no other setting is changed.
    """

    steps: int = 14
    first: float = -7.5
    scatter: float = 1.4
    distilled: bool = True

    def departure(self, key: Key, model: Model, context: Context) -> Field:
        """How far a member lies from the expected field at the first level: its scatter and noise, in one draw."""
        levels = self.levels()
        power = (levels.alpha[0] * self.scatter) ** 2 * model.power + levels.sigma[0] ** 2
        return context.unknown[..., None] * spectral.random_field(key, power, model.shape)

    def _by_shortcut(self, key: Key, model: Model, context: Context) -> Field:
        fitted, inside = model.shortcut, context.unknown[..., None]
        levels, denoiser = Level(fitted["alpha"], fitted["sigma"]), _guided(model, context, SHORTCUT_GUIDANCE)
        departure = inside * spectral.convolve(self.departure(key, model, context), fitted["start"])
        kernel = shortcut.filtered(denoiser, fitted["filters"], context.estimate, context.unknown)
        kernel = diffusion.from_field(kernel, levels.alpha[0] * context.estimate + departure)
        field = diffusion.sample(key, kernel, levels, model.shape)
        # The last filter can carry a few cells below zero speed.
        floor = jnp.array(model.network.floor)
        return floor + jnp.abs(field - floor) if model.network.floor else field

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("palette")
        context = model.context(observation)
        if model.shortcut and self == Palette():
            return observation.paste(self._by_shortcut(key, model, context))
        kernel = diffusion.palette(self.kernel(model, context), observation)
        for_start, for_steps = jax.random.split(key)
        start = context.estimate + self.scatter * spectral.random_field(for_start, model.power, model.shape)
        return diffusion.sample(for_steps, kernel, self.levels(), model.shape, start)


@dataclasses.dataclass(frozen=True)
class RePaint(Unconditional):
    """Steer the unconditional model, passing every `jump` steps `repeats` times while the log-SNR is below `until`.

    The first level's noise is added to the kriged field. That spares the noisiest levels, which would need the most
    passes; on the paper's schedule nothing of it is left.

    Attributes:
        harmonise: Iterations of `diffusion.harmonise` at each step, or 0 for none, as in the paper.
    """

    steps: int = 18
    eta: float = 1.0
    first: float = -4.0
    guidance: float = 0.07
    jump: int = 3
    repeats: int = 6
    until: float = 1.0
    harmonise: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(self.harmonise, "harmonise", 0)

    def levels(self) -> Schedule:
        return diffusion.resample(super().levels(), self.jump, self.repeats, self.until)

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("repaint")
        denoiser = _guided(model, model.context(), self.guidance)
        if self.harmonise:
            denoiser = diffusion.harmonise(denoiser, observation, model.power, self.harmonise)
        kernel = diffusion.repaint(self._solver(denoiser), observation)
        start = spectral.krige(observation.values, observation.unknown, model.power, START_ITERATIONS)
        return diffusion.sample(key, kernel, self.levels(), model.shape, start)
