"""RePaint as the paper trains it: on a purely unconditional model. Run it with --mode=train first."""

from ml_collections import ConfigDict

from configs import repaint
from configs.base import fine_tuned


def get_config(gap: str | None = None) -> ConfigDict:
    config = fine_tuned(repaint.get_config(gap), "repaint_unconditional", "unconditional")
    config.train.objective.unconditional = 1.0
    return config
