"""The methods that compete. Each is fitted to a series, and then fills that one or a longer one."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from turbjax import holdout
from turbjax.classical import dineof, kriging, temporal
from turbjax.errors import InputError
from turbjax.methods import tiled
from turbjax.model import Model, Scaling
from turbjax.series import Series

DIFFUSION = "diffusion"
CLASSICAL = {"biharmonic": 1, "kriging": 1, "kriging_in_time": 2, "time": 2, "dineof": 3}
"""Each with the fewest frames that it needs."""
METHODS = ("auto", *CLASSICAL, DIFFUSION)


class Guess(NamedTuple):
    """Whole frames. A network adds their expected error, and `errors(members, seed)`, which draws errors over that."""

    fields: np.ndarray
    spread: np.ndarray | None = None
    errors: Callable[[int, int], np.ndarray] | None = None


Filler: TypeAlias = Callable[[Series, np.ndarray], Guess]
"""It takes the series and its biharmonic fill, which all methods build on."""


def applicable(method: str, frames: int) -> list[str]:
    """The classical candidates that `method` stands for, in a series of this length."""
    if method not in CLASSICAL:
        return [name for name, fewest in CLASSICAL.items() if frames >= fewest and method == "auto"]
    if frames < CLASSICAL[method]:
        raise InputError(f"the method {method} needs a series of at least {CLASSICAL[method]} frames")
    return [method]


def inpainting(series: Series, smooth: np.ndarray) -> Guess:
    return Guess(smooth)


def classical(random: np.random.Generator, names: list[str], series: Series, smooth: np.ndarray) -> dict[str, Filler]:
    fillers: dict[str, Filler] = {
        "biharmonic": inpainting,
        "time": lambda series, smooth: Guess(temporal.interpolate(series, smooth)),
    }
    if {"kriging", "kriging_in_time"} & set(names):
        covariance = kriging.fit(series, smooth)
        fillers["kriging"] = lambda series, smooth: Guess(kriging.kriging(series, smooth, covariance.in_space()))
        fillers["kriging_in_time"] = lambda series, smooth: Guess(kriging.kriging(series, smooth, covariance))
    if "dineof" in names:
        rank = dineof.best_rank(series, holdout.like_gaps(random, series, 0.05))
        fillers["dineof"] = lambda series, smooth: Guess(dineof.dineof(series, smooth, rank))
    return {name: fillers[name] for name in names}


def on_model(model: Model) -> Filler:
    def fill(series: Series, smooth: np.ndarray) -> Guess:
        scene = tiled.scene(model, series, smooth)
        return Guess(*tiled.estimate(model, scene), lambda members, seed: tiled.errors(model, scene, members, seed))

    return fill


def diffusion(series: Series, minutes: float, seed: int, symmetries: tuple[str, ...], vector: bool) -> Filler:
    from turbjax.training import Budget, gappy  # The optimiser is slow to import, and small jobs never train.

    recipe, components = gappy.Recipe(symmetries, vector, for_other_files=False), series.values.shape[-1]
    unscaled = Scaling((0.0,) * components, (1.0,) * components)
    return on_model(gappy.train_gappy(series, unscaled, None, Budget(minutes), recipe, seed, verbose=False))
