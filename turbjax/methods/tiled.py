"""A model of any grid at work: tile by tile, so that fields of any size take bounded memory."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import parallel, residual, tiles
from turbjax.classical import kriging
from turbjax.model import Model
from turbjax.residual import Base, Scene
from turbjax.series import Series
from turbjax.types import Tree

TILE, OVERLAP = 160, 24


def scene(model: Model, series: Series, smooth: np.ndarray) -> Scene:
    covariance = Base(**model.base).covariance
    return Scene(series, smooth, kriging.kriging(series, smooth, covariance), covariance.in_time)


def frame_noise(seed: int, frame: int, member: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng([seed, frame, member]).standard_normal(shape, np.float32)


def _estimate(model: Model, item: Tree) -> jax.Array:
    estimate = residual.estimate(model, *residual.split(item[0], model.shape[0]))
    base = Base(**model.base)
    change, spread = base.change_gain * estimate.change, base.spread_gain * jnp.exp(estimate.log_spread)
    return base.unit * jnp.stack([change, spread], 2)


def _draw(model: Model, item: Tree) -> jax.Array:
    window, gap, white = item
    texture = residual.estimate(model, *residual.split(window, model.shape[0])).texture
    drawn = jax.vmap(functools.partial(residual.draw, model, gap, texture), 2, 2)(white)
    return drawn * model.base["member_gain"] / jnp.maximum(model.base["spread_gain"], 1e-12)


def _over_tiles(
    function: Callable[[Model, Tree], jax.Array],
    model: Model,
    scene: Scene,
    total: np.ndarray,
    more: Callable[[int], tuple[np.ndarray, ...]],
) -> np.ndarray:
    """Add `function` of each tile that has a gap to `total`. It gets the window, and the tile of `more(frame)`."""
    series = scene.series
    parts = tiles.cover(series.gap.shape[1:], (TILE, TILE), (OVERLAP, OVERLAP), series.periodic)
    jobs = [(frame, tile) for frame in range(len(series)) for tile in parts if tile.of(series.gap[frame]).any()]
    more = functools.lru_cache(maxsize=1)(more)

    def item(frame: int, tile: tiles.Tile) -> list[np.ndarray]:
        arrays = (scene.window(frame, tile), *map(tile.of, more(frame)))
        return [residual.padded(array, model.network.stride) for array in arrays]

    def take(numbers: np.ndarray) -> list[np.ndarray]:
        return [np.stack(arrays) for arrays in zip(*(item(*jobs[number]) for number in numbers), strict=True)]

    for numbers, results in parallel.map_chunks(function, model, take, len(jobs), parallel.default_chunk() // 8):
        for number, result in zip(numbers, results, strict=True):
            frame, tile = jobs[number]
            tiles.add(total[frame], tile, result[: len(tile.cells[0]), : len(tile.cells[1])])
    return total


def estimate(model: Model, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The expected fields, and their expected error in the gaps."""
    total = np.zeros((*scene.kriged.shape[:3], 2, model.shape[0]), np.float32)
    change, spread = np.moveaxis(_over_tiles(_estimate, model, scene, total, lambda frame: ()), 3, 0)
    return scene.series.paste(scene.kriged + change), spread


def errors(model: Model, scene: Scene, members: int, seed: int) -> np.ndarray:
    """`(member, n, y, x, component)`: draws of the estimate's error over its spread."""
    shape = scene.kriged.shape

    def more(frame: int) -> tuple[np.ndarray, ...]:
        white = np.stack([frame_noise(seed, frame, member, shape[1:]) for member in range(members)], 2)
        return scene.series.gap[frame], white

    total = np.zeros((members, *shape), np.float32)
    _over_tiles(_draw, model, scene, np.moveaxis(total, 0, 3), more)
    return total
