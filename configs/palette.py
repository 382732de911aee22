"""Palette on the bundled model."""

import dataclasses

from ml_collections import ConfigDict

from configs.base import base, with_training
from turbjax.methods import Palette


def get_config(gap: str | None = None) -> ConfigDict:
    return with_training(base("palette", gap, model="rotating", **dataclasses.asdict(Palette())))
