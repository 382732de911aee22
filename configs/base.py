"""What all configs share. docs/experiments.md explains each key."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict

from turbjax.errors import InputError, require_keys
from turbjax.training import Augmentation, Budget, Objective, Settings


def base(
    method: str, gap: str | None, *, members: int = 8, fields: int = 128, model: str = "", **options: Any
) -> ConfigDict:
    """The config of `method` with its `options`. `gap` is the text after the colon in `--config=file.py:24`."""
    if gap is not None and not gap.strip().isdecimal():
        raise InputError(f"the text after the colon must be the side of the gap, such as 24, not {gap!r}")
    config = ConfigDict()
    config.name = method
    config.method = method
    config.options = options
    config.model = model
    config.gap = 40 if gap is None else int(gap)
    config.members = members
    config.fields = fields
    config.seed = 0
    config.check = True
    config.data = {"path": "", "part": "test", "builder": ""}
    return config


def with_training(config: ConfigDict) -> ConfigDict:
    """Add the recipe of the bundled model, which `--mode=train` follows."""
    config.train = {
        "name": "rotating",
        "start": "",
        "network": {"name": "gapnet", "widths": (64, 96), "depths": (1, 2), "sharpener_width": 6},
        "non_negative": True,
        "scaling": "standard",
        "distil": 512,
        "budget": dataclasses.asdict(Budget()),
        "settings": dataclasses.asdict(Settings(recency=4.0)),
        "objective": dataclasses.asdict(Objective(emphasis=1.0)),
        "augmentation": dataclasses.asdict(Augmentation(quarter_turns=True, gain=0.08, mirror=0.4)),
    }
    return config


def fine_tuned(config: ConfigDict, name: str, trained: str) -> ConfigDict:
    """Make `config` that of method `name`, whose model `trained` starts from the bundled one."""
    config.name = name
    config.train.update(name=trained, start="rotating")
    config.train.settings.update(rate=3e-4, warmup_steps=10)
    config.model = f"runs/models/{trained}"
    return config


def require_known(config: ConfigDict) -> ConfigDict:
    """Refuse a key that a config file sets and nothing reads, which is most likely misspelt."""
    known = with_training(base("", None))
    require_keys(config, known, "the config")
    for part in ("data", "train"):
        require_keys(config.get(part, ()), known[part], f"config.{part}")
    return config
