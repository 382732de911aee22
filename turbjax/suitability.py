"""Refusing fields that a model would fill confidently and wrongly."""

import numpy as np

from turbjax.errors import UnsuitableModel
from turbjax.model import Model
from turbjax.types import Observation

FIELDS_TO_LOOK_AT = 64
BLOCK = 8
"""Measurements closer than this many cells say much the same."""


def _expected_roughness(model: Model) -> np.ndarray:
    """The training set's root mean square difference between neighbours, standardised."""
    covariance = np.fft.irfft2(np.asarray(model.power, float), model.shape[:2], axes=(0, 1))
    return np.sqrt(2 * covariance[0, 0] - covariance[0, 1] - covariance[1, 0])


def _objection(model: Model, values: np.ndarray, measured: np.ndarray, roughness: np.ndarray) -> str | None:
    """Why one field is unlike the training set, if it is. The smaller the measured region, the more it may differ."""
    field = (values - np.array(model.scaling.offset)) / model.scaling.scale
    slack = len(np.unique(np.argwhere(measured) // BLOCK @ (len(measured[0]), 1))) ** -0.5
    spread = np.sqrt(np.fft.irfft2(model.power, model.shape[:2], axes=(0, 1))[0, 0])
    if (np.abs(field[measured].mean(0)) > spread * (0.1 + 7 * slack)).any():
        mean, usual = values[measured].mean(0, dtype=float), model.scaling.offset
        return f"their mean is {_text(mean)}, against {_text(usual)} in its training set"
    steps = np.concatenate(
        [(np.roll(field, 1, axis) - field)[measured & np.roll(measured, 1, axis)] for axis in (0, 1)]
    )
    if len(steps) >= 50:
        ratio = np.sqrt(np.mean(steps**2, 0)) / roughness
        limit = np.exp(0.2 + 2 * slack)
        if ((ratio > limit) | (ratio < 1 / limit)).any():
            return f"neighbouring cells differ {_text(ratio)} times as much as in its training set"
    return None


def _text(numbers: np.ndarray | tuple[float, ...]) -> str:
    return ", ".join(f"{number:.3g}" for number in numbers)


def require_suitable(model: Model, observation: Observation) -> None:
    """Raise if most of the fields differ from the training set in level or in roughness."""
    measured, roughness = ~observation.unknown, _expected_roughness(model)
    rows = np.flatnonzero(measured.any((1, 2)))
    rows = rows[:: max(1, len(rows) // FIELDS_TO_LOOK_AT)]
    objections = [
        text for row in rows if (text := _objection(model, observation.values[row], measured[row], roughness))
    ]
    if 2 * len(objections) > len(rows):
        raise UnsuitableModel(
            f"the model does not suit these fields: {objections[0]}. Check their units, or train a model on them"
        )
