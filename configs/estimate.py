"""The bundled network's expected field: one answer, with no sampling."""

from ml_collections import ConfigDict

from configs.base import base, with_training


def get_config(gap: str | None = None) -> ConfigDict:
    return with_training(base("estimate", gap, members=1, model="rotating"))
