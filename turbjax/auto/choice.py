"""The trial on hidden cells, and the plan that comes out of it."""

import dataclasses
import time
from typing import NamedTuple

import numpy as np

from turbjax import holdout
from turbjax.auto import blend, candidates, report, spread, texture
from turbjax.auto.candidates import CLASSICAL, DIFFUSION, Filler, Guess
from turbjax.classical.biharmonic import biharmonic
from turbjax.errors import InputError
from turbjax.series import Series

VALUES_A_MINUTE = 1_600_000
"""The trial runs on a stretch of the series that leaves most of its time to the network."""
WANTED_CELLS, MOST_ROUNDS, FEWEST_CELLS = 20_000, 6, 8
DIFFUSION_CELLS, DIFFUSION_SECONDS = 100_000, 75
"""With fewer measurements or less time, a network does not get ahead of kriging."""


@dataclasses.dataclass(frozen=True)
class Options:
    """`method` is "auto" or one candidate. `symmetries` and `vector` are as in `training.gappy.Recipe`."""

    method: str
    minutes: float
    seed: int
    symmetries: tuple[str, ...] = ()
    vector: bool = False


class Round(NamedTuple):
    seen: Series
    hidden: np.ndarray
    smooth: np.ndarray
    guesses: dict[str, Guess]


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


def combine(series: Series, weights: np.ndarray, guesses: list[Guess]) -> np.ndarray:
    fields, values = series.values.copy(), np.stack([guess.fields[series.gap] for guess in guesses])
    fields[series.gap] = blend.mix(weights, blend.kinds(series, series.gap), values)
    return fields


def network_spread(guesses: list[Guess]) -> np.ndarray | None:
    return next((guess.spread for guess in guesses if guess.spread is not None), None)


def _names(method: str, frames: int) -> list[str]:
    if method in ("auto", DIFFUSION):
        return [name for name, fewest in CLASSICAL.items() if frames >= fewest and method == "auto"]
    if frames < CLASSICAL[method]:
        raise InputError(f"the method {method} needs a series of at least {CLASSICAL[method]} frames")
    return [method]


def _trial(
    random: np.random.Generator, series: Series, options: Options, end: float
) -> tuple[list[Round], dict[str, Filler], list[str]]:
    """Small data is hidden several times over, to have enough cells. A network is trained once."""
    measured, names = int(series.measured.sum()), _names(options.method, len(series))
    share = float(np.clip(2 * WANTED_CELLS / measured, 0.06, 0.12))
    trains = options.method == DIFFUSION or (options.method == "auto" and measured >= DIFFUSION_CELLS)
    rounds: list[Round] = []
    notes = []
    for _ in range(1 if trains else min(MOST_ROUNDS, -(-WANTED_CELLS // max(1, int(share * measured))))):
        began, hidden = time.monotonic(), holdout.like_gaps(random, series, share)
        if not hidden.any() or hidden.sum() == measured:
            continue
        seen = series.without(hidden)
        smooth = biharmonic(seen)
        fillers = candidates.classical(random, names, seen, smooth)
        rounds.append(Round(seen, hidden, smooth, {name: fill(seen, smooth) for name, fill in fillers.items()}))
        # Scoring the network and choosing take about half as long as the classical methods did.
        left = end - time.monotonic() - 10 - (time.monotonic() - began) / 2
        if trains and (left >= DIFFUSION_SECONDS or options.method == DIFFUSION):
            fillers[DIFFUSION] = candidates.diffusion(
                seen, max(left, 5) / 60, options.seed, options.symmetries, options.vector
            )
            rounds[-1].guesses[DIFFUSION] = fillers[DIFFUSION](seen, smooth)
        elif trains:
            notes.append("diffusion was not tried, for lack of time; allow more minutes")
        if time.monotonic() + (time.monotonic() - began) > end:
            break
    if options.method == "auto" and not trains:
        notes.append(f"diffusion was not tried, since it needs about {DIFFUSION_CELLS:,} measured cells")
        fillers = candidates.classical(random, names, series, biharmonic(series))
    return rounds, fillers if rounds else {}, notes


def _folds(hidden: np.ndarray) -> np.ndarray:
    frame, row, column = np.nonzero(hidden)
    return (frame + row // 24 + column // 24) % 2 == 0


def plan(whole: Series, options: Options) -> Plan:
    end, random = time.monotonic() + 60 * options.minutes, np.random.default_rng(options.seed)
    series = whole.stretch(int(VALUES_A_MINUTE * max(options.minutes, 0.1)))
    rounds, fillers, notes = _trial(random, series, options, end)
    if sum(each.hidden.sum() for each in rounds) < FEWEST_CELLS:
        fillers, nothing = candidates.classical(random, ["biharmonic"], series, series.values), np.zeros((0, 1))
        notes = ["too few cells are measured to validate anything, so the error is taken to be their own spread"]
        return Plan(
            fillers,
            np.ones((blend.KINDS, 1)),
            None,
            [texture.USUAL] * len(texture.DEPTHS),
            {},
            nothing,
            nothing[:, 0],
            notes,
        )

    errors = np.stack(
        [np.concatenate([(r.guesses[name].fields - series.values)[r.hidden] for r in rounds]) for name in fillers]
    )
    membership = np.concatenate([blend.kinds(each.seen, each.hidden) for each in rounds])
    distance = np.concatenate([each.seen.distance[each.hidden] for each in rounds])
    unit = np.sqrt(report.relevance(distance, whole.distance[whole.gap])[:, None] / whole.variance)
    scores = dict(zip(fillers, np.mean((unit * errors) ** 2, (1, 2), float).tolist(), strict=True))
    weights = np.tile(np.eye(len(scores))[np.argmin(list(scores.values()))], (blend.KINDS, 1))
    if len(fillers) > 1:
        blended = blend.cross_validated(
            unit * errors, membership, np.concatenate([_folds(each.hidden) for each in rounds])
        )
        if (score := float(np.mean(blended**2, dtype=float))) < min(scores.values()):
            weights = blend.fit(unit * errors, membership)
        scores |= {"blend": score} if np.isfinite(score) else {}
    errors, used = blend.mix(weights, membership, errors), weights.sum(0) > 0
    fillers, weights = (
        {name: fill for (name, fill), use in zip(fillers.items(), used, strict=True) if use},
        weights[:, used],
    )
    return Plan(fillers, weights, *_calibrate(rounds, list(fillers), weights, errors), scores, errors, distance, notes)


def _calibrate(
    rounds: list[Round], names: list[str], weights: np.ndarray, errors: np.ndarray
) -> tuple[spread.Spread, texture.Texture]:
    clues = []
    for seen, hidden, smooth, guesses in rounds:
        used = [guesses[name] for name in names]
        clues.append(spread.clues(seen, hidden, combine(seen, weights, used), smooth, network_spread(used)))
    expected = spread.fit(np.concatenate(clues), errors)
    ratios = [np.full_like(each.smooth, np.nan) for each in rounds]
    parts = np.split(errors, np.cumsum([len(part) for part in clues])[:-1])
    for ratio, each, part, its_clues in zip(ratios, rounds, parts, clues, strict=True):
        ratio[each.hidden] = part / (expected(its_clues) + 1e-20)
    return expected, texture.fit(ratios, [each.seen.distance for each in rounds])
