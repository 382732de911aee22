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
from turbjax.nn.gapnet import GapNet
from turbjax.training import models
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Tree


@dataclasses.dataclass(frozen=True)
class Adversarial:
    """The generator minimises its squared error in the centred `gap`, plus `weight` times the adversarial loss."""

    gap: int = 40
    weight: float = 0.1


def _generator(model: Model) -> Model:
    network = model.network
    if isinstance(network, Generator):
        return model
    if not isinstance(network, GapNet):
        raise UnsuitableModel("a GAN starts from the network generator or gapnet")
    generator = Generator(network.estimator_widths, network.estimator_depths, network.patch, network.kriging_iterations)
    return dataclasses.replace(model, network=generator, params={"estimator": model.params["estimator"]})


def _loss(
    blank: Model, weight: float, gap: Any, augmentation: Augmentation, params: Tree, key: Key, field: Field
) -> dict[str, jax.Array]:
    """Both players' losses in one sum: each sees the other frozen, so one gradient step moves both."""
    model = dataclasses.replace(blank, params=params["model"])
    real, tags = models.variant(key, model, field, augmentation)
    fake = model.context(models.hide(real, gap), tags).estimate

    def doubt(judge: Tree, plane: Field, verdict: int) -> jax.Array:
        logits = Discriminator(dtype=parallel.training_dtype()).apply({"params": judge}, plane, gap, model.power)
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
    """Train a generator, from `untrained` or from a diffusion model's estimator, and save it in `workdir`."""
    start = dataclasses.replace(_generator(start), supports=("gan",), gap=objective.gap)
    gap = jnp.asarray(masks.square(objective.gap, (start.shape[0], start.shape[1])))
    judge = jax.jit(Discriminator().init)(jax.random.key(settings.seed), jnp.zeros(start.shape), gap, start.power)
    loss = functools.partial(_loss, models.for_training(start), objective.weight, gap)
    return models.fit(start, loss, data, workdir, budget, settings, objective, augmentation, judge["params"])
