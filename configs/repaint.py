"""RePaint on the bundled model."""

import dataclasses

from ml_collections import ConfigDict

from configs.base import base, with_training
from turbjax.methods import RePaint


def get_config(gap: str | None = None) -> ConfigDict:
    return with_training(base("repaint", gap, members=1, model="rotating", **dataclasses.asdict(RePaint())))
