"""Gappy POD, with its rank and penalty chosen on validation planes."""

from ml_collections import ConfigDict

from configs.base import base


def get_config(gap: str | None = None) -> ConfigDict:
    return base("gappy_pod", gap, members=1, planes=16384, modes=1024)
