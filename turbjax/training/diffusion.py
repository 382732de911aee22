"""Training a diffusion model on complete, periodic fields."""

import dataclasses
import functools

import jax
import jax.numpy as jnp

from turbjax import masks, spectral, storage
from turbjax.data.augment import Augmentation
from turbjax.data.planes import DataSet
from turbjax.diffusion import denoising_loss, level_at, linear_beta, over_gap
from turbjax.errors import InputError, UnsuitableModel
from turbjax.model import Model
from turbjax.training import models
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Tree


@dataclasses.dataclass(frozen=True)
class Objective:
    """
    Attributes:
        gap: The side of the one centred square to learn, or 0 for gaps of every kind.
        unconditional: The share of fields that are denoised whole, which is what RePaint and generation need.
        target: "v", or the paper's "noise".
        levels: "normal" for log-SNRs from N(−1.8, 3.3²), or "paper" for its 2,000 linear betas.
        emphasis: A region that looks z deviations above the mean weighs 1 + `emphasis`·z² times as much. Intense
            regions are small, but they set the flatness.
    """

    gap: int = 0
    unconditional: float = 0.35
    target: str = "v"
    levels: str = "normal"
    emphasis: float = 0.0

    def __post_init__(self) -> None:
        if self.target not in ("v", "noise") or self.levels not in ("normal", "paper"):
            raise InputError(f"the target must be v or noise, and the levels normal or paper; got {self}")
        if not 0 <= self.unconditional <= 1:
            raise InputError(f"unconditional must be a share from 0 to 1, not {self.unconditional}")


def _draw_log_snr(key: Key, levels: str) -> jax.Array:
    if levels == "normal":
        return -1.8 + 3.3 * jax.random.truncated_normal(key, -2.6, 3.2)
    table = linear_beta(2000, 1e-6, 0.01).log_snr[:-1]
    return jnp.interp(jax.random.uniform(key), jnp.linspace(0, 1, len(table)), table)


def _loss(
    blank: Model, objective: Objective, augmentation: Augmentation, params: Tree, key: Key, field: Field
) -> dict[str, jax.Array]:
    model = dataclasses.replace(blank, params=params["model"])
    for_field, for_gap, for_whole, for_level, for_noise, for_dropout = jax.random.split(key, 6)
    clean, tags = models.variant(for_field, model, field, augmentation)
    shape = (clean.shape[0], clean.shape[1])
    gap = jnp.asarray(masks.square(objective.gap, shape)) if objective.gap else masks.mixture(for_gap, shape)

    context, figures = model.context(), {}
    if objective.unconditional < 1:
        measured = model.context(models.hide(clean, gap), tags)
        error = (measured.estimate - clean) ** 2
        surprise = jax.lax.stop_gradient(error) * jnp.exp(-2 * measured.log_spread) / 2 + measured.log_spread
        figures = {"estimate": over_gap(error, gap), "spread": over_gap(surprise, gap) / 10}
        whole = jax.random.bernoulli(for_whole, objective.unconditional)
        context = jax.tree.map(functools.partial(jnp.where, whole), context, jax.lax.stop_gradient(measured))

    def weigh(estimate: Field) -> Field:
        return (1 + objective.emphasis * jax.nn.relu(spectral.blur(estimate, 2.0)) ** 2) / (1 + objective.emphasis / 2)

    denoiser = model.denoiser_given(context, tags, {"dropout": for_dropout})
    level = level_at(_draw_log_snr(for_level, objective.levels))
    figures["denoising"] = denoising_loss(for_noise, denoiser, clean, context.unknown, level, objective.target, weigh)
    return {"loss": sum(figures.values(), jnp.zeros(())), **figures}


def train_diffusion(
    start: Model,
    data: DataSet,
    workdir: storage.PathLike,
    budget: Budget = Budget(),
    settings: Settings = Settings(),
    objective: Objective = Objective(),
    augmentation: Augmentation = Augmentation(),
) -> Model:
    """Train `start`, from `initial_model` or `load`, and save the result in `workdir`."""
    if not hasattr(start.network, "denoise"):
        raise UnsuitableModel("a GAN's generator cannot be trained as a diffusion model")
    supports = ("palette",) * (objective.unconditional < 1) + ("repaint", "generate") * (objective.unconditional > 0)
    start = dataclasses.replace(start, supports=supports, gap=objective.gap or None)
    loss = functools.partial(_loss, models.for_training(start), objective)
    return models.fit(start, loss, data, workdir, budget, settings, objective, augmentation)
