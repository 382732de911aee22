"""Training a model of any grid on gappy data."""

import contextlib
import dataclasses
import functools
import json
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import holdout, residual, spectral, storage
from turbjax.classical.kriging import Covariance
from turbjax.data import augment
from turbjax.data.augment import SYMMETRIES
from turbjax.diffusion import denoising_loss, level_at
from turbjax.errors import InputError
from turbjax.model import Model, Scaling, load
from turbjax.nn import registry
from turbjax.nn.residual import ResidualNet
from turbjax.residual import Base
from turbjax.series import Series
from turbjax.training import models, scenes
from turbjax.training.crops import Crops
from turbjax.training.loop import Progress, Task, claimed, optimise
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Key, Tree

SETTINGS = Settings(rate=3e-3, weight_decay=0.05, batch=8, warmup_steps=30, average=0.99, validation_fields=128)
VALIDATION_SHARE = 0.05
FEWEST_SCENES, MOST_SCENES = 2, 24
STEPS_A_MINUTE = 600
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
        return (values * hidden).mean((0, 1)) / scenes.HIDDEN_SHARE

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
        sizes = {"error": miss, "base": error / unit, "change": estimate.change, "expected": spread, "member": member}
        for name, values in sizes.items():
            figures |= {f"{name}_{number}": square for number, square in enumerate(mean(values**2))}
    return figures


def _initial(key: Key, network: ResidualNet, crop: np.ndarray, unit: np.ndarray) -> Tree:
    def use_all(module: Any) -> None:
        estimate = module.condition(*residual.split(jnp.asarray(crop[:8, :8, : -len(unit) - 1]), len(unit)), unit)
        module.denoise(estimate.change, 0.6, 0.8, jnp.ones((8, 8), bool), estimate.texture)

    return jax.jit(lambda key: network.init(key, method=use_all)["params"])(key)


def _untrained(
    network: ResidualNet, scaling: Scaling, series: Series, covariance: Covariance, crops: Crops, seed: int
) -> Model:
    steps = series.steps()
    roughness = np.sqrt(np.mean(steps**2, 0)) if len(steps) else np.ones(network.components)
    base = Base(*covariance, crops.usual_error(), roughness)
    # The generator named rbg compiles several seconds sooner than the default.
    params = _initial(jax.random.key(seed, impl="rbg"), network, crops[np.arange(1)][0], base.unit)
    return Model(params, None, network, scaling, (network.components,), ("palette",), base=base._asdict())


def calibrated(base: Base, figures: dict[str, float]) -> tuple[Base, float]:
    """The gains that suit the held-out cells, and the squared error that is left there, as a share of kriging's.

    The network's change is cut to the part that helps, so that a model is never worse there than kriging alone.
    """
    error, before, change, expected, member = (
        np.array([figures[f"{name}_{number}"] for number in range(len(base.unit))]) + 1e-12
        for name in ("error", "base", "change", "expected", "member")
    )
    overlap = (before + change - error) / 2
    gain = (overlap / change).clip(0, 1)
    after = np.maximum(before - 2 * gain * overlap + gain**2 * change, 0)
    gains = {"change_gain": gain, "spread_gain": np.sqrt(after / expected), "member_gain": np.sqrt(after / member)}
    share = float(after @ base.unit**2 / (before @ base.unit**2))
    return base._replace(**{name: value.astype(np.float32) for name, value in gains.items()}), share


def train_gappy(
    series: Series,
    scaling: Scaling,
    workdir: storage.PathLike | None,
    budget: Budget,
    recipe: Recipe,
    seed: int,
    verbose: bool = True,
) -> Model:
    """Learn kriging's errors on `series`. The model that did best on held-out cells is also left in any `workdir`."""
    began, minutes = time.monotonic(), budget.steps / STEPS_A_MINUTE or budget.minutes
    values = min(MOST_VALUES, VALUES_A_MINUTE * max(minutes, 0.1))
    series = series.stretch(int(values / FEWEST_SCENES))
    if series.measured.sum() < FEWEST_CELLS:
        raise InputError(f"training needs {FEWEST_CELLS} measured cells, and there are {series.measured.sum()}")
    network, settings = ResidualNet(series.values.shape[-1]), dataclasses.replace(SETTINGS, seed=seed)
    checksum = zlib.crc32(series.values.tobytes(), zlib.crc32(series.times.tobytes()))
    facts = {"recipe": dataclasses.asdict(recipe), "periodic": series.periodic, "shape": series.values.shape}
    identity = {"network": registry.describe(network), "data": checksum, **facts}

    place: Any = tempfile.TemporaryDirectory(prefix="turbjax-") if workdir is None else contextlib.nullcontext(workdir)
    with place as folder, claimed(folder, identity, settings, budget):
        random, preparation = np.random.default_rng([seed, 1]), scenes.Preparation(workdir)
        seen = series.without(holdout.like_gaps(random, series, VALIDATION_SHARE))
        covariance, held_out = scenes.for_validation(preparation, series, seen)
        count = int(np.clip(values // series.values.size, FEWEST_SCENES, MOST_SCENES))
        harder = scenes.for_training(preparation, random, series, seen, covariance, count, recipe.for_other_files)
        train = Crops(random, seen, harder, 200_000, network.stride)
        validation = Crops(random, series, [held_out], 4096, network.stride)

        start = _untrained(network, scaling, series, covariance, train, seed)
        loss = functools.partial(_loss, models.for_training(start), recipe, False)
        check = functools.partial(_loss, models.for_training(start), dataclasses.replace(recipe, symmetries=()), True)

        def publish(params: Tree, progress: Progress) -> None:
            base, share = calibrated(Base(**start.base), progress.validation)
            record = {
                **progress._asdict(),
                **facts,
                "share_of_kriging": share,
                "settings": dataclasses.asdict(settings),
            }
            dataclasses.replace(start, params=params, record=json.dumps(record), base=base._asdict()).save(folder)

        task = Task(start.params, loss, check, train, validation, watched="estimate", began=began)
        optimise(task, settings, budget, folder, publish, verbose)
        preparation.discard()
        return load(Path(folder))
