"""Kriging with the training set's mean spectrum: the best linear estimate."""

from ml_collections import ConfigDict

from configs.base import base


def get_config(gap: str | None = None) -> ConfigDict:
    return base("kriging", gap, members=1)
