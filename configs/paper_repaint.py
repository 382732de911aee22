"""RePaint with the authors' j = r = 10. Their other settings are not known to us, so they are Palette's."""

import math

from ml_collections import ConfigDict

from configs import repaint
from configs.paper_palette import as_in_paper


def get_config(gap: str | None = None) -> ConfigDict:
    config = as_in_paper(repaint.get_config(gap), "paper_repaint", "paper-unconditional")
    config.options.update(jump=10, repeats=10, until=math.inf, harmonise=0)
    config.train.objective.unconditional = 1.0
    return config
