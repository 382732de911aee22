"""Conditional Gaussian simulation: kriging's ensemble."""

from ml_collections import ConfigDict

from configs.base import base


def get_config(gap: str | None = None) -> ConfigDict:
    return base("kriging_ensemble", gap)
