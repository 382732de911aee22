"""From the trial on hidden cells to a plan: which candidates fill the gaps, and how wrong they will be."""

import time
from typing import NamedTuple

import numpy as np

from turbjax.auto import blend, candidates, report, spread, texture, trial
from turbjax.auto.candidates import Filler, Guess
from turbjax.auto.trial import Options, Round
from turbjax.series import Series

VALUES_A_MINUTE = 1_600_000
"""The trial runs on a stretch of the series that leaves most of its time to the network."""
FEWEST_CELLS = 8


class Plan(NamedTuple):
    """How to fill, and the evidence for it. `weights` is `(kind, filler)`; `errors` are on the hidden cells."""

    fillers: dict[str, Filler]
    weights: np.ndarray
    spread: spread.Spread | None
    texture: texture.Texture
    scores: dict[str, float]
    errors: np.ndarray
    distance: np.ndarray
    notes: list[str]


def combine(series: Series, shares: np.ndarray, guesses: list[Guess]) -> np.ndarray:
    """Whole frames, from each gap cell's `shares` of the guesses."""
    fields = series.values.copy()
    fields[series.gap] = blend.mix(shares, np.stack([guess.fields[series.gap] for guess in guesses]))
    return fields


def network_spread(guesses: list[Guess]) -> np.ndarray | None:
    return next((guess.spread for guess in guesses if guess.spread is not None), None)


def _unvalidated() -> Plan:
    return Plan(
        fillers={"biharmonic": candidates.inpainting},
        weights=np.ones((blend.KINDS, 1)),
        spread=None,
        texture=[texture.USUAL] * len(texture.DEPTHS),
        scores={},
        errors=np.zeros((0, 1)),
        distance=np.zeros(0),
        notes=["too few cells are measured to validate anything, so the error is taken to be their own spread"],
    )


def _folds(hidden: np.ndarray) -> np.ndarray:
    frame, row, column = np.nonzero(hidden)
    return (frame + row // 24 + column // 24) % 2 == 0


def _choose(
    names: list[str], errors: np.ndarray, membership: np.ndarray, folds: np.ndarray
) -> tuple[dict[str, float], np.ndarray]:
    """Each candidate's score and the blend's, and the weights of whichever is best."""
    scores = dict(zip(names, np.mean(errors**2, (1, 2), float).tolist(), strict=True))
    weights = np.tile(np.eye(len(names))[np.argmin(list(scores.values()))], (blend.KINDS, 1))
    if len(names) == 1 or folds.all() or not folds.any():
        return scores, weights
    blended = float(np.mean(blend.cross_validated(errors, membership, folds) ** 2, dtype=float))
    return scores | {"blend": blended}, blend.fit(errors, membership) if blended < min(scores.values()) else weights


def _calibrate(
    rounds: list[Round], names: list[str], weights: np.ndarray, errors: np.ndarray
) -> tuple[spread.Spread, texture.Texture]:
    clues = []
    for seen, hidden, smooth, guesses in rounds:
        used = [guesses[name] for name in names]
        fields = combine(seen, blend.kinds(seen, seen.gap) @ weights, used)
        clues.append(spread.clues(seen, hidden, fields, smooth, network_spread(used)))
    expected = spread.fit(np.concatenate(clues), errors)
    ratios = [np.full_like(each.smooth, np.nan) for each in rounds]
    parts = np.split(errors, np.cumsum([len(part) for part in clues])[:-1])
    for ratio, each, part, its_clues in zip(ratios, rounds, parts, clues, strict=True):
        ratio[each.hidden] = part / (expected(its_clues) + 1e-20)
    return expected, texture.fit(ratios, [each.seen.distance for each in rounds])


def plan(whole: Series, options: Options) -> Plan:
    end = time.monotonic() + 60 * options.minutes
    series = whole.stretch(int(VALUES_A_MINUTE * max(options.minutes, 0.1)))
    rounds, fillers, notes = trial.run(np.random.default_rng(options.seed), series, options, end)
    if sum(each.hidden.sum() for each in rounds) < FEWEST_CELLS:
        return _unvalidated()

    def missed(name: str) -> np.ndarray:
        return np.concatenate([(each.guesses[name].fields - series.values)[each.hidden] for each in rounds])

    errors = np.stack([missed(name) for name in fillers])
    membership = np.concatenate([blend.kinds(each.seen, each.hidden) for each in rounds])
    distance = np.concatenate([each.seen.distance[each.hidden] for each in rounds])
    folds = np.concatenate([_folds(each.hidden) for each in rounds])
    unit = np.sqrt(report.relevance(distance, whole.distance[whole.gap])[:, None] / whole.variance)
    scores, weights = _choose(list(fillers), unit * errors, membership, folds)

    errors, used = blend.mix(membership @ weights, errors), weights.sum(0) > 0
    chosen = {name: fillers[name] for name, use in zip(fillers, used, strict=True) if use}
    expected, roughness = _calibrate(rounds, list(chosen), weights[:, used], errors)
    return Plan(chosen, weights[:, used], expected, roughness, scores, errors, distance, notes)
