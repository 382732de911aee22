"""The built-in samplers: each composes a schedule, a denoiser and a kernel."""

import dataclasses
import math

from turbjax import diffusion
from turbjax.diffusion import Denoiser, Kernel, Schedule
from turbjax.errors import InputError
from turbjax.model import Model
from turbjax.types import Field, Key, Observation

SOLVERS = {"dpm_solver": diffusion.dpm_solver, "ddim": diffusion.ddim}


@dataclasses.dataclass(frozen=True)
class Unconditional:
    """Generate a whole field, ignoring any measurements.

    Attributes:
        solver: "dpm_solver" or "ddim".
        eta: From 0, deterministic, to 1. The paper's ancestral step is "ddim" at 1.
        spacing: "log_snr" for levels even from `first` to `last`, or "linear_beta" for the paper's.
        clamp: Clip estimates to [−1, 1] as the authors do, for models with their scaling.
    """

    steps: int = 16
    solver: str = "dpm_solver"
    eta: float = 0.0
    spacing: str = "log_snr"
    first: float = -9.0
    last: float = 6.5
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

    def kernel(self, denoiser: Denoiser) -> Kernel:
        return SOLVERS[self.solver](diffusion.clamp(denoiser) if self.clamp else denoiser, self.eta)

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("generate")
        return diffusion.sample(key, self.kernel(model.denoiser()), self.levels(), model.shape)


@dataclasses.dataclass(frozen=True)
class Palette(Unconditional):
    """Denoise the gap alone, with a network that sees the clean measurements."""

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("palette")
        context = model.context(observation)
        kernel = diffusion.palette(self.kernel(model.denoiser_given(context)), observation)
        return diffusion.sample(key, kernel, self.levels(), model.shape, context.estimate)


@dataclasses.dataclass(frozen=True)
class RePaint(Unconditional):
    """Steer the unconditional model, passing every `jump` steps `repeats` times while the log-SNR is below `until`."""

    steps: int = 24
    eta: float = 1.0
    jump: int = 3
    repeats: int = 4
    until: float = math.inf

    def levels(self) -> Schedule:
        return diffusion.resample(super().levels(), self.jump, self.repeats, self.until)

    def __call__(self, key: Key, model: Model, observation: Observation) -> Field:
        model.require("repaint")
        kernel = diffusion.repaint(self.kernel(model.denoiser()), observation)
        return diffusion.sample(key, kernel, self.levels(), model.shape)
