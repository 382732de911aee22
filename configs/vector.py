"""The recipe of `rotating-vector`, the model of all three velocity components. It needs `--config.data.path`."""

from ml_collections import ConfigDict

from configs import palette


def get_config(gap: str | None = None) -> ConfigDict:
    config = palette.get_config(gap)
    config.update(name="vector", model="rotating-vector")
    config.train.update(name="rotating-vector", non_negative=False, scaling="vector")
    config.train.network.update(sharpener_width=0, depths=(1, 1))
    config.train.settings.batch = 16
    config.train.objective.emphasis = 0.0
    config.train.augmentation.update(vector=True, mirror=0.0)
    return config
