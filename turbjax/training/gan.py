"""Training the GAN baseline for one gap."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from turbjax import masks, parallel, storage
from turbjax.data.augment import Augmentation
from turbjax.data.planes import DataSet
from turbjax.errors import UnsuitableModel
from turbjax.model import Model
from turbjax.nn.gan import Discriminator, Generator
from turbjax.training import models
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Tree


@dataclasses.dataclass(frozen=True)
class Adversarial:
    """The generator minimises its squared error in the centred `gap`, plus `weight` times the adversarial loss."""

    gap: int = 40
    weight: float = 0.2


def _loss(
    blank: Model, weight: float, gap: Any, augmentation: Augmentation, params: Tree, key: Key, field: Field
) -> dict[str, jax.Array]:
    """Both players' losses in one sum: each sees the other frozen, so one gradient step moves both."""
    model = dataclasses.replace(blank, params=params["model"])
    real, tags = models.variant(key, model, field, augmentation)
    fake = model.context(models.hide(real, gap), tags).estimate

    def doubt(judge: Tree, plane: Field, verdict: int) -> jax.Array:
        logits: Any = Discriminator(dtype=parallel.training_dtype()).apply({"params": judge}, plane, gap, model.power)
        share = jax.image.resize(gap.astype(float), logits.shape, "linear")
        return jnp.average(jax.nn.softplus(-verdict * logits), weights=share)

    judge, frozen = params["helpers"], jax.lax.stop_gradient
    error = jnp.mean((fake - real) ** 2, where=gap[..., None])
    fooling = doubt(frozen(judge), fake, 1)
    judging = doubt(judge, real, 1) + doubt(judge, frozen(fake), -1)
    return {"loss": error + weight * fooling + judging, "error": error, "generator": fooling, "discriminator": judging}


def train_gan(
    start: Model,
    data: DataSet,
    workdir: storage.PathLike,
    budget: Budget,
    settings: Settings,
    objective: Adversarial,
    augmentation: Augmentation,
) -> Model:
    """Train a generator, from `initial_model`, and save it in `workdir`."""
    if not isinstance(start.network, Generator):
        raise UnsuitableModel("a GAN needs the network named generator")
    start = dataclasses.replace(start, supports=("gan",), gap=objective.gap)
    gap = jnp.asarray(masks.square(objective.gap, (start.shape[0], start.shape[1])))
    judge = jax.jit(Discriminator().init)(jax.random.key(settings.seed), jnp.zeros(start.shape), gap, start.power)
    loss = functools.partial(_loss, models.for_training(start), objective.weight, gap)
    return models.fit(start, loss, data, workdir, budget, settings, objective, augmentation, judge["params"])
