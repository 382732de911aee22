"""Fill gaps in turbulent flow fields with diffusion models."""

import importlib
from typing import TYPE_CHECKING, Any

from turbjax.errors import InputError, UnsuitableModel

if TYPE_CHECKING:
    from turbjax import diffusion, dns, masks, methods, metrics, training
    from turbjax.api import fill, generate, train
    from turbjax.data.sets import open_data
    from turbjax.dns import simulate
    from turbjax.evaluation import Evaluation, evaluate
    from turbjax.io.series import read
    from turbjax.model import Model, load
    from turbjax.record import Filled
    from turbjax.types import Observation, Reconstructor

__all__ = [
    "Evaluation",
    "Filled",
    "InputError",
    "Model",
    "Observation",
    "Reconstructor",
    "UnsuitableModel",
    "diffusion",
    "dns",
    "evaluate",
    "fill",
    "generate",
    "load",
    "masks",
    "methods",
    "metrics",
    "open_data",
    "read",
    "simulate",
    "train",
    "training",
]

_HOMES = {
    "api": ("fill", "generate", "train"),
    "data.sets": ("open_data",),
    "dns": ("simulate",),
    "evaluation": ("Evaluation", "evaluate"),
    "io.series": ("read",),
    "model": ("Model", "load"),
    "record": ("Filled",),
    "types": ("Observation", "Reconstructor"),
}


def __getattr__(name: str) -> Any:
    """Import on first use, since JAX and Flax take seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'turbjax' has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names), None)
    module = importlib.import_module(f"turbjax.{home or name}")
    return getattr(module, name) if home else module


def __dir__() -> list[str]:
    return list(__all__)
