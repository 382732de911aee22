"""The fill itself: by the plan that the trial gave, or by a model that the user trained."""

from typing import NamedTuple

import numpy as np

from turbjax.auto import blend, candidates, choice, spread, texture
from turbjax.auto.report import Report, by_distance
from turbjax.auto.trial import Options
from turbjax.classical.biharmonic import biharmonic
from turbjax.model import Model
from turbjax.series import Series

NETWORK_DRAWS_FROM = 0.25
"""With a smaller share in the fill, the network's errors are not the fill's."""


class Ensemble(NamedTuple):
    """Standardised. In the gaps, a member is `mean` + `std`·`errors[member]`."""

    mean: np.ndarray
    std: np.ndarray
    errors: np.ndarray
    report: Report


def _expected(series: Series, std: np.ndarray) -> tuple[float, tuple[float, ...], dict[str, np.ndarray]]:
    squares = std[series.gap].astype(float) ** 2
    share, expected = by_distance(series.distance[series.gap], (squares / series.variance).mean(1))
    rmse = tuple(np.sqrt(squares.mean(0)).tolist())
    return float(np.mean(squares / series.variance)), rmse, {"share": share, "expected": expected}


def by_trial(series: Series, options: Options, members: int) -> Ensemble:
    plan, smooth = choice.plan(series, options), biharmonic(series)
    guesses = [fill(series, smooth) for fill in plan.fillers.values()]
    shares = blend.kinds(series, series.gap) @ plan.weights
    mean, std = choice.combine(series, shares, guesses), np.ones_like(smooth)
    if plan.spread:
        std[series.gap] = plan.spread(spread.clues(series, series.gap, mean, smooth, choice.network_spread(guesses)))

    weights = dict(zip(plan.fillers, shares.mean(0).tolist(), strict=True))
    draw = next((guess.errors for guess in guesses if guess.errors), None)
    if draw and weights[candidates.DIFFUSION] >= NETWORK_DRAWS_FROM:
        errors = draw(members, options.seed)
    else:
        errors = texture.draw(series, plan.texture, members, options.seed)

    nmse, rmse, curves = _expected(series, std)
    curves["found"] = by_distance(plan.distance, (plan.errors**2 / series.variance).mean(1))[1]
    method = "blend" if len(weights) > 1 else next(iter(weights))
    report = Report(method, plan.scores, weights, len(plan.errors), nmse, rmse, curves, tuple(plan.notes))
    return Ensemble(mean, std, errors, report)


def by_model(series: Series, model: Model, members: int, seed: int) -> Ensemble:
    mean, std, draw = candidates.on_model(model)(series, biharmonic(series))
    assert std is not None and draw is not None
    return Ensemble(mean, std, draw(members, seed), Report("model", {}, {}, 0, *_expected(series, std)))
