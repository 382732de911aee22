"""How parameters move, and for how long."""

import dataclasses
import math

import jax
import optax

from turbjax.errors import InputError, require_count
from turbjax.types import Tree


@dataclasses.dataclass(frozen=True)
class Budget:
    """`steps` if that is not zero, which makes a run repeatable; otherwise `minutes`, compilation aside."""

    minutes: float = 30.0
    steps: int = 0

    def __post_init__(self) -> None:
        if not require_count(self.steps, "steps", 0) and not 0 < self.minutes < math.inf:
            raise InputError(f"minutes must be positive, not {self.minutes}")

    def spent(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (60 * self.minutes)


@dataclasses.dataclass(frozen=True)
class Settings:
    """
    Attributes:
        optimiser: "muon", which leaves all but the hidden matrices to Adam, or "adam".
        cooldown: The final share of the budget, over which the rate falls linearly to zero.
        average: The memory of a moving average of the parameters, which is then what is published. Zero for none.
        recency: The last training field is drawn 1 + `recency` times as often as the first, for flows that drift.
    """

    optimiser: str = "muon"
    rate: float = 2.5e-3
    weight_decay: float = 0.08
    momentum: float = 0.95
    batch: int = 32
    warmup_steps: int = 50
    cooldown: float = 0.7
    average: float = 0.0
    recency: float = 0.0
    validation_fields: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("batch", "warmup_steps", "validation_fields"):
            require_count(getattr(self, name), name)
        require_count(self.seed, "seed", 0)
        if self.optimiser not in ("muon", "adam"):
            raise InputError(f"unknown optimiser {self.optimiser!r}; choose from muon, adam")


def rate(settings: Settings, steps: int, spent: float) -> float:
    cooling = (1 - spent) / settings.cooldown if settings.cooldown else 1.0
    return settings.rate * min(1.0, (steps + 1) / settings.warmup_steps, cooling)


def _hidden_matrices(params: Tree) -> Tree:
    def axes(leaf: jax.Array) -> optax.contrib.MuonDimensionNumbers | None:
        hidden = leaf.ndim > 1 and min(leaf.shape[-2:]) >= 20
        return optax.contrib.MuonDimensionNumbers(tuple(range(leaf.ndim - 1)), leaf.ndim - 1) if hidden else None

    return jax.tree.map(axes, params)


def build(settings: Settings) -> optax.GradientTransformation:
    """Updates at a rate of one. The loop scales them, since a budget in minutes has no schedule in steps."""
    if settings.optimiser == "adam":
        return optax.adamw(1.0, settings.momentum, weight_decay=settings.weight_decay)
    muon = optax.contrib.muon(
        1.0,
        beta=settings.momentum,
        weight_decay=settings.weight_decay,
        muon_weight_dimension_numbers=_hidden_matrices,
        consistent_rms=0.2,
    )
    return optax.chain(optax.clip_by_global_norm(1.0), muon)
