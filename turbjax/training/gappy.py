"""Training a model of any grid on gappy data."""

import dataclasses
import functools
import json
import time
import zlib
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import holdout, residual, spectral, storage
from turbjax.classical import kriging
from turbjax.classical.biharmonic import biharmonic
from turbjax.data import augment
from turbjax.data.augment import SYMMETRIES
from turbjax.diffusion import denoising_loss, level_at
from turbjax.errors import InputError
from turbjax.model import Model, Scaling, load
from turbjax.nn import registry
from turbjax.nn.residual import ResidualNet
from turbjax.residual import Base, Scene
from turbjax.series import Series
from turbjax.training import models
from turbjax.training.crops import Crops
from turbjax.training.loop import Progress, Task, claim, optimise
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Key, Tree

SETTINGS = Settings(rate=3e-3, weight_decay=0.05, batch=8, warmup_steps=30, average=0.99, validation_fields=128)
VALIDATION_SHARE, HIDDEN_SHARE = 0.05, 0.2
FEWEST_CELLS = 500
VALUES_A_MINUTE, MOST_VALUES = 7_000_000, 100_000_000
"""How much is hidden anew and kriged before training: the more, the later the network learns it by heart."""


@dataclasses.dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        symmetries: Those of `SYMMETRIES` that the user declares.
        vector: The first two components are u and v.
        for_other_files: Also learn gaps of other shapes, and frames without their neighbours.
    """

    symmetries: tuple[str, ...] = ()
    vector: bool = False
    for_other_files: bool = True


def _variant(key: Key, array: jax.Array, recipe: Recipe, vector: bool) -> jax.Array:
    draws = jax.random.uniform(key, (3,))
    for axis, name in enumerate(SYMMETRIES[:2]):
        if name in recipe.symmetries:
            array = jnp.where(draws[axis] < 0.5, augment.mirror(array, axis, vector), array)
    if SYMMETRIES[2] in recipe.symmetries and array.shape[0] == array.shape[1]:
        array = augment.turned(array, (4 * draws[2]).astype(int), vector)
    return array


def _loss(
    blank: Model, recipe: Recipe, validating: bool, params: Tree, key: Key, crop: jax.Array
) -> dict[str, jax.Array]:
    model, components = dataclasses.replace(blank, params=params), blank.shape[0]
    for_variant, for_level, for_noise = jax.random.split(key, 3)
    window, error, hidden = crop[..., : -components - 1], crop[..., -components - 1 : -1], crop[..., -1:]
    fills, cells = residual.split(window, components)
    fills, error = (_variant(for_variant, array, recipe, recipe.vector) for array in (fills, error))
    cells, hidden = (_variant(for_variant, array, recipe, False) for array in (cells, hidden))
    gap, unit = hidden[..., 0] > 0, model.base["unit"]

    def mean(values: jax.Array) -> jax.Array:
        return (values * hidden).mean((0, 1)) / HIDDEN_SHARE

    estimate = residual.estimate(model, fills, cells)
    miss = error / unit - estimate.change
    fixed_miss, spread, texture = jax.lax.stop_gradient((miss, jnp.exp(estimate.log_spread), estimate.texture))
    level = level_at(1.0 + 2.5 * jax.random.truncated_normal(for_level, -1.6, 2.0))
    denoiser = residual.denoiser(model, gap, texture)
    figures = {
        "estimate": jnp.average(mean(miss**2), weights=unit**2),
        "spread": mean(fixed_miss**2 * jnp.exp(-2 * estimate.log_spread) / 2 + estimate.log_spread).mean() / 10,
        "denoising": denoising_loss(for_noise, denoiser, (hidden * fixed_miss / spread).clip(-8, 8), gap, level),
    }
    figures["loss"] = sum(figures.values(), jnp.zeros(()))
    if validating:
        figures["kriging"] = mean(error**2).sum() / jnp.sum(unit**2)
        member = spread * residual.draw(model, gap, texture, spectral.white_noise(for_noise, error.shape))
        for name, values in (("error", miss), ("expected", spread), ("member", member)):
            figures |= {f"{name}_{number}": square for number, square in enumerate(mean(values**2))}
    return figures


def _gain(figures: dict[str, float], name: str, components: int) -> np.ndarray:
    return np.sqrt(
        [figures[f"error_{n}"] / max(figures[f"{name}_{n}"], 1e-12) for n in range(components)], dtype=np.float32
    )


def _helpful_covariance(series: Series, seen: Series) -> tuple[kriging.Covariance, Scene]:
    """The covariance, with lags in time only if they help on the cells that `seen` lacks, and its scene."""
    smooth = biharmonic(seen)
    covariance, hidden = kriging.fit(seen, smooth), series.measured & ~seen.measured
    options = [
        (each, Scene(seen, each, smooth)) for each in (covariance.in_space(), covariance)[: 1 + covariance.in_time]
    ]
    return min(options, key=lambda option: np.mean((option[1].kriged - series.values)[hidden] ** 2))


def _scenes(
    random: np.random.Generator,
    series: Series,
    seen: Series,
    covariance: kriging.Covariance,
    recipe: Recipe,
    values: float,
) -> list[Scene]:
    scenes = []
    for number in range(int(np.clip(values // series.values.size, 2, 24))):
        unusual = recipe.for_other_files and number % 4 == 1
        shapes = (holdout.clouds if unusual else holdout.like_gaps)(random, series, HIDDEN_SHARE)
        if (shapes & seen.measured).any():
            scenes.append(Scene(seen.without(shapes), covariance.in_space() if unusual else covariance))
    return scenes


def _initial(key: Key, network: ResidualNet, crop: np.ndarray, unit: np.ndarray) -> Tree:
    """The generator named rbg compiles several seconds sooner than the default."""

    def use_all(module: Any) -> None:
        estimate = module.condition(*residual.split(jnp.asarray(crop[:8, :8, : -len(unit) - 1]), len(unit)), unit)
        module.denoise(estimate.change, 0.6, 0.8, jnp.ones((8, 8), bool), estimate.texture)

    return jax.jit(lambda key: network.init(key, method=use_all)["params"])(key)


def train_gappy(
    series: Series,
    scaling: Scaling,
    workdir: storage.PathLike,
    budget: Budget,
    recipe: Recipe,
    seed: int,
    verbose: bool = True,
) -> Model:
    """Learn kriging's errors on `series`, and save the model that did best on held-out cells in `workdir`."""
    began, minutes = time.monotonic(), budget.steps / 600 or budget.minutes
    values = min(MOST_VALUES, VALUES_A_MINUTE * max(minutes, 0.1))
    series = series.stretch(int(values / 2))
    random, components = np.random.default_rng([seed, 1]), series.values.shape[-1]
    if series.measured.sum() < FEWEST_CELLS:
        raise InputError(f"training needs {FEWEST_CELLS} measured cells, and there are {series.measured.sum()}")
    network, settings = ResidualNet(components), dataclasses.replace(SETTINGS, seed=seed)
    data = zlib.crc32(series.values.tobytes(), zlib.crc32(series.times.tobytes()))
    facts = {"recipe": dataclasses.asdict(recipe), "periodic": series.periodic, "shape": series.values.shape}
    identity = {"network": registry.describe(network), "data": data, **facts}
    with storage.exclusive(workdir):  # A refusal should not wait for the kriging.
        claim(workdir, identity, settings, budget)

    seen = series.without(holdout.like_gaps(random, series, VALIDATION_SHARE))
    covariance, held_out = _helpful_covariance(series, seen)
    train = Crops(random, seen, _scenes(random, series, seen, covariance, recipe, values), 200_000, network.stride)
    roughness = np.sqrt(np.mean(steps**2, 0)) if len(steps := series.steps()) else np.ones(components)
    base = Base(*covariance, train.usual_error(), roughness)
    params = _initial(jax.random.key(seed, impl="rbg"), network, train[np.arange(1)][0], base.unit)
    start = Model(params, None, network, scaling, (components,), ("palette",), base=base._asdict())
    task = Task(
        params,
        functools.partial(_loss, models.for_training(start), recipe, False),
        functools.partial(_loss, models.for_training(start), dataclasses.replace(recipe, symmetries=()), True),
        train,
        Crops(random, series, [held_out], 4096, network.stride),
        identity,
        watched="estimate",
        began=began,
    )

    def publish(params: Tree, progress: Progress) -> None:
        gains = (_gain(progress.validation, name, components) for name in ("expected", "member"))
        record = json.dumps({**progress._asdict(), **facts, "settings": dataclasses.asdict(settings)})
        dataclasses.replace(start, params=params, record=record, base=Base(*base[:4], *gains)._asdict()).save(workdir)

    optimise(task, settings, budget, workdir, publish, verbose)
    return load(Path(workdir))
