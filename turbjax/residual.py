"""What a model of any grid sees and draws, in training and in use alike: kriging first, then its network."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import diffusion, spectral
from turbjax.classical import kriging
from turbjax.model import Model
from turbjax.nn.residual import Estimate
from turbjax.series import Series
from turbjax.tiles import Tile
from turbjax.types import Field, Mask

FILLS = 5
LEVELS = diffusion.even_log_snr(5, -2.0, 5.0)


class Base(NamedTuple):
    """`Model.base`. All but the covariance have a value for each component, and are standardised.

    Attributes:
        unit: Kriging's usual error.
        roughness: The root mean square difference between neighbouring cells.
        spread_gain, member_gain: What calibrates the network's spread, and its members, on held-out cells.
        change_gain: How much of the network's change to kriging is used.
    """

    lags: np.ndarray
    stiffness: Any
    unit: np.ndarray
    roughness: np.ndarray
    spread_gain: Any = 1.0
    member_gain: Any = 1.0
    change_gain: Any = 1.0

    @property
    def covariance(self) -> kriging.Covariance:
        return kriging.Covariance(self.lags, float(self.stiffness))


class Scene:
    """A series with its classical fills, from which windows are cut for the network."""

    def __init__(self, series: Series, smooth: np.ndarray, kriged: np.ndarray, in_time: bool) -> None:
        self.series, self.smooth, self.kriged, self.in_time = series, smooth, kriged, in_time
        self._mean, self._count = series.others(self.kriged)
        self._variability = np.log(self.kriged.var(0).mean(-1) + 0.01) / 3 * (len(series) > 1)

    def window(self, frame: int, tile: Tile) -> np.ndarray:
        """`(y, x, channel)`: the `FILLS` of each component, then what is known of each cell."""
        series, base = self.series, tile.of(self.kriged[frame])
        count, measured = tile.of(self._count[frame]), tile.of(series.measured[frame])
        fills = [base, tile.of(self.smooth[frame]) - base, (tile.of(self._mean[frame]) - base) * (len(series) > 1)]
        distance = np.log1p(np.minimum(tile.of(series.distance[frame]), 24)) / 2
        cells = [distance, ~measured, count / (count + 2), tile.of(self._variability)]
        for other in (frame - 1, frame + 1):
            present = self.in_time and 0 <= other < len(series)
            other = other if present else frame
            nearness = present / max(abs(series.times[other] - series.times[frame]), 0.5)
            fills.append(tile.of(self.kriged[other]) - base)
            cells += [present * (2.0 * tile.of(series.measured[other]) - 1), np.full(count.shape, nearness)]
        inside = ~tile.of(series.excluded[frame])[..., None]
        return inside * np.concatenate([*fills, np.stack(cells, -1), inside], -1, dtype=np.float32)


def padded(window: np.ndarray, stride: int) -> np.ndarray:
    """With sides that the network can halve. The new cells look excluded."""
    return np.pad(window, [(0, -size % stride) for size in window.shape[:2]] + [(0, 0)] * (window.ndim - 2))


def split(window: jax.Array, components: int) -> tuple[jax.Array, jax.Array]:
    fills, cells = jnp.split(window, [FILLS * components], -1)
    return fills.reshape(*window.shape[:2], FILLS, components), cells


def estimate(model: Model, fills: jax.Array, cells: jax.Array) -> Estimate:
    return model.network.apply({"params": model.params}, fills, cells, model.base["unit"], method="condition")


def denoiser(model: Model, gap: Mask, texture: jax.Array) -> diffusion.Denoiser:
    return lambda x, level: model.network.apply({"params": model.params}, x, *level, gap, texture, method="denoise")


def draw(model: Model, gap: Mask, texture: jax.Array, white: Field) -> Field:
    """An error over its spread. It follows from the `white` noise alone, so tiles that share their noise agree."""
    power = model.network.apply({"params": model.params}, white.shape, method="power")
    # At the first level the errors are still as good as Gaussian, which spares the noisier levels.
    start = spectral.convolve(white, jnp.sqrt(LEVELS.alpha[0] ** 2 * power + LEVELS.sigma[0] ** 2))
    kernel = diffusion.dpm_solver(denoiser(model, gap, texture))
    return diffusion.sample(jax.random.key(0), diffusion.from_field(kernel, start), LEVELS, white.shape)
