"""Palette as the paper trains it: one model for each gap size. Run it with --mode=train first."""

from ml_collections import ConfigDict

from configs import palette
from configs.base import fine_tuned


def get_config(gap: str | None = None) -> ConfigDict:
    config = fine_tuned(palette.get_config(gap), "palette_per_gap", "palette-{gap}")
    config.train.objective.update(gap=config.get_ref("gap"), unconditional=0.0)
    return config
