"""Networks by name, so that a file can say which one it holds without holding code."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from flax import linen as nn

from turbjax.errors import InputError
from turbjax.nn.gan import Generator
from turbjax.nn.gapnet import GapNet
from turbjax.nn.paper import PaperUNet
from turbjax.nn.residual import ResidualNet

NETWORKS: dict[str, type[nn.Module]] = {
    "gapnet": GapNet,
    "paper": PaperUNet,
    "generator": Generator,
    "residual": ResidualNet,
}


def build(description: Mapping[str, Any]) -> nn.Module:
    """The network for `{"name": ..., setting: value, ...}`."""
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in description.items()}
    name = settings.pop("name", None)
    if name not in NETWORKS:
        raise InputError(f"unknown network {name!r}; choose from {', '.join(NETWORKS)}")
    try:
        return NETWORKS[name](**settings)
    except TypeError as error:
        raise InputError(f"bad setting for the network {name!r}: {error}") from error


def describe(network: nn.Module) -> dict[str, Any]:
    """The inverse of `build`. It spells out the defaults, so that changing one never changes a stored model."""
    name = next(name for name, kind in NETWORKS.items() if type(network) is kind)
    settings = (field.name for field in dataclasses.fields(network) if field.name not in ("parent", "name", "dtype"))
    return {"name": name, **{setting: getattr(network, setting) for setting in settings}}
