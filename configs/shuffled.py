"""Each gap filled from another test plane: the right statistics, and no information."""

from ml_collections import ConfigDict

from configs.base import base


def get_config(gap: str | None = None) -> ConfigDict:
    config = base("shuffled", gap, members=1)
    config.options.seed = config.get_ref("seed")
    return config
