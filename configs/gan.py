"""The GAN baseline. Generators for gaps 24, 40 and 62 come with the repository."""

from pathlib import Path

from ml_collections import ConfigDict

from configs.base import base, fine_tuned, with_training
from turbjax.training import Adversarial


def get_config(gap: str | None = None) -> ConfigDict:
    config = fine_tuned(with_training(base("gan", gap, members=1)), "gan", "gan-{gap}")
    config.model = str(Path(__file__).parents[1] / "experiments" / "models" / "gan-{gap}")
    config.train.network = ConfigDict({"name": "generator"})
    config.train.objective = ConfigDict({"gap": config.get_ref("gap"), "weight": Adversarial.weight})
    config.train.settings.update(rate=1.5e-3, warmup_steps=50, momentum=0.5, batch=16, average=0.98)
    config.train.augmentation.mirror = 0.0
    return config
