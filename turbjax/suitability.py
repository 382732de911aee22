"""Refusing fields that a model would fill confidently and wrongly."""

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import holdout, parallel
from turbjax.classical.biharmonic import biharmonic
from turbjax.errors import UnsuitableModel
from turbjax.methods import tiled
from turbjax.model import Model
from turbjax.nn.gapnet import GapNet
from turbjax.series import Series
from turbjax.types import Observation

FIELDS_TO_LOOK_AT = 64
FIELDS_TO_TRY, VALUES_TO_TRY = 8, 150_000
FEWEST_STEPS = 20
FEWEST_BLOCKS = 6
BLOCK = 8
"""Measurements closer than this many cells say much the same."""


def _expected(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The training set's standardised spread, and its root mean square difference between neighbours."""
    covariance = np.fft.irfft2(np.asarray(model.power, float), model.shape[:2], axes=(0, 1))
    return np.sqrt(covariance[0, 0]), np.sqrt(2 * covariance[0, 0] - covariance[0, 1] - covariance[1, 0])


def _blocks(cells: np.ndarray) -> int:
    """About how many independent things `(..., y, x)` cells say."""
    places = np.argwhere(cells)
    places[:, -2:] //= BLOCK
    return len(np.unique(np.ravel_multi_index(tuple(places.T), cells.shape)))


def _objection(
    model: Model, values: np.ndarray, measured: np.ndarray, spread: np.ndarray, roughness: np.ndarray
) -> str | None:
    """Why one field is unlike the training set, if it is. The smaller the measured region, the more it may differ."""
    field = (values - np.array(model.scaling.offset)) / model.scaling.scale
    slack = _blocks(measured) ** -0.5
    if (np.abs(field[measured].mean(0)) > spread * (0.1 + 7 * slack)).any():
        return _other_mean(model, values[measured].mean(0, dtype=float))
    steps = np.concatenate(
        [(np.roll(field, 1, axis) - field)[measured & np.roll(measured, 1, axis)] for axis in (0, 1)]
    )
    if len(steps) >= 50:
        ratio = np.sqrt(np.mean(steps**2, 0)) / roughness
        limit = np.exp(0.2 + 2 * slack)
        if ((ratio > limit) | (ratio < 1 / limit)).any():
            return f"neighbouring cells differ {_text(ratio)} times as much as in its training set"
    return None


def _other_mean(model: Model, mean: np.ndarray) -> str:
    return f"their mean is {_text(mean)}, against {_text(model.scaling.offset)} in its training set"


def _text(numbers: np.ndarray | tuple[float, ...]) -> str:
    return ", ".join(f"{number:.3g}" for number in numbers)


def require_suitable(model: Model, observation: Observation) -> None:
    """Raise if most of the fields differ from the training set in level or in roughness."""
    measured, expected = ~observation.unknown, _expected(model)
    rows = np.flatnonzero(measured.any((1, 2)))
    rows = rows[:: max(1, len(rows) // FIELDS_TO_LOOK_AT)]
    objections = [
        text for row in rows if (text := _objection(model, observation.values[row], measured[row], *expected))
    ]
    if 2 * len(objections) > len(rows):
        raise _refusal(objections[0])


def _refusal(reason: str) -> UnsuitableModel:
    return UnsuitableModel(
        f"the model does not suit these fields: {reason}. Check their units, or train a model on them"
    )


def _require_trained(model: Model) -> None:
    if model.steps < FEWEST_STEPS:
        raise UnsuitableModel(
            f"the model is barely trained: it had {model.steps} steps, and needs at least {FEWEST_STEPS}"
        )


def _judge(
    truth: Series, seen: Series, smooth: np.ndarray, estimate: np.ndarray, spread: np.ndarray, margin: float = 0.2
) -> None:
    """Refuse if the error on hidden cells is far above inpainting's, or far from what the model expects.

    Fewer cells make each ratio less sure, so the bounds widen.
    """
    hidden = truth.measured & ~seen.measured
    miss, plain_miss = (np.abs(fields - truth.values)[hidden] for fields in (estimate, smooth))
    slack, varies = _blocks(hidden) ** -0.5, plain_miss.mean(0) > 1e-9
    against_inpainting = miss.mean(0)[varies] / plain_miss.mean(0)[varies]
    # The mean of a normal error's size is 0.8 of its deviation.
    against_expected = (np.mean(miss / (spread[hidden] + 1e-20), 0) / 0.8)[varies]
    if not np.isfinite(miss).all() or (against_inpainting > np.exp(margin + 1.6 * slack)).any():
        raise _refusal(f"on hidden cells its error is {_text(against_inpainting)} times that of plain inpainting")
    if (against_expected > np.exp(0.45 + 1.5 * slack)).any() or (against_expected < np.exp(-0.9 - 2.5 * slack)).any():
        raise _refusal(f"on hidden cells its error is {_text(against_expected)} times what it expects")


def _hide(series: Series, cells: np.ndarray) -> Series | None:
    """The series with some more cells hidden, unless they would be too few to tell anything."""
    hidden = cells & series.measured
    return series.without(hidden) if _blocks(hidden) >= FEWEST_BLOCKS and hidden.sum() >= 50 else None


def _estimate(model: Model, observation: Observation) -> jax.Array:
    context = model.context(observation)
    return jnp.stack([context.estimate, jnp.exp(context.log_spread)])


def require_skill(model: Model, observation: Observation) -> None:
    """Try a model of periodic planes on hidden cells of a few fields."""
    _require_trained(model)
    if not isinstance(model.network, GapNet) or model.gap or "palette" not in model.supports:
        return
    # A thin rim of measurements has no room for a gap. `require_suitable` alone judges such fields.
    rows = np.flatnonzero((~observation.unknown).mean((1, 2)) >= 0.25)
    some = observation.take(rows[:: max(1, -(-len(rows) // FIELDS_TO_TRY))]).transformed(model.scaling.standardise)
    truth = Series(some.values, ~some.unknown, some.excluded, np.arange(len(some.values)), (True, True))
    # The question is whether this is the model's flow, so the hidden cells are small squares whatever the gaps are.
    squares = np.logical_and(*np.indices(model.shape[:2]) % 16 < 6)
    if len(rows) and (seen := _hide(truth, squares)):
        harder = Observation(seen.values, ~seen.measured)
        results = parallel.gather_chunks(_estimate, model, harder.take, len(seen), 1)
        # The estimate is only where the sampler starts, and in small gaps it can trail inpainting on sound data.
        _judge(truth, seen, biharmonic(seen), results[:, 0], results[:, 1], margin=0.45)


def require_fit_for(model: Model, series: Series) -> None:
    """Try a model of any grid on hidden cells or, where those are too few, compare the fields with its training set."""
    _require_trained(model)
    truth = series.stretch(VALUES_TO_TRY)
    if seen := _hide(truth, holdout.like_gaps(np.random.default_rng(0), truth, 0.15)):
        smooth = biharmonic(seen)
        _judge(truth, seen, smooth, *tiled.estimate(model, tiled.scene(model, seen, smooth)))
    steps, level = truth.steps(), truth.values[truth.measured].mean(0)
    if (np.abs(level) > 10).any():
        raise _refusal(_other_mean(model, model.scaling.physical(level)))
    if not seen and len(steps) >= 20:
        ratio = (np.sqrt(np.mean(steps**2, 0)) + 1e-9) / (model.base["roughness"] + 1e-9)
        if (np.abs(np.log(ratio)) > np.log(8)).any():
            raise _refusal(f"neighbouring cells differ {_text(ratio)} times as much as in its training set")
