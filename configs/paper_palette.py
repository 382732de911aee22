"""Palette with the authors' settings. They trained each gap's model on four A100s, in jobs of 24 hours."""

import dataclasses

from ml_collections import ConfigDict

from configs import palette
from turbjax.training import Augmentation, Settings


def get_config(gap: str | None = None) -> ConfigDict:
    config = as_in_paper(palette.get_config(gap), "paper_palette", "paper-palette-{gap}")
    config.options.scatter = 0.0
    config.train.objective.update(gap=config.get_ref("gap"), unconditional=0.0)
    return config


def as_in_paper(config: ConfigDict, name: str, trained: str) -> ConfigDict:
    config.update(name=name, model=f"runs/models/{trained}", members=1, fields=20480)
    config.options.update(steps=1000, spacing="linear_beta", solver="ddim", eta=1.0, guidance=0.0, clamp=True)
    config.train.update(name=trained, scaling="range", distil=0)
    config.train.network = ConfigDict({"name": "paper", "width": 64, "multipliers": (1, 2, 4, 8)})
    config.train.budget.minutes = 24 * 60.0
    adam = Settings("adam", 5e-5, 0.0, momentum=0.9, batch=256, warmup_steps=1, cooldown=0.0, average=0.9999)
    config.train.settings.update(dataclasses.asdict(adam))
    config.train.objective.update(target="noise", levels="paper", emphasis=0.0)
    config.train.augmentation.update(dataclasses.asdict(Augmentation()))
    return config
