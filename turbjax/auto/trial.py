"""Hiding measured cells, and letting each candidate fill them."""

import dataclasses
import time
from typing import NamedTuple

import numpy as np

from turbjax import holdout
from turbjax.auto import candidates
from turbjax.auto.candidates import DIFFUSION, Filler, Guess
from turbjax.classical.biharmonic import biharmonic
from turbjax.series import Series

WANTED_CELLS, MOST_ROUNDS = 20_000, 6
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


class Trial(NamedTuple):
    rounds: list[Round]
    fillers: dict[str, Filler]
    notes: list[str]


def _classical_round(random: np.random.Generator, series: Series, share: float, names: list[str]) -> Trial:
    """It has no round if nothing could be hidden, or only everything."""
    hidden = holdout.like_gaps(random, series, share)
    if not 0 < hidden.sum() < series.measured.sum():
        return Trial([], {}, [])
    seen = series.without(hidden)
    smooth = biharmonic(seen)
    fillers = candidates.classical(random, names, seen, smooth)
    guesses = {name: fill(seen, smooth) for name, fill in fillers.items()}
    return Trial([Round(seen, hidden, smooth, guesses)], fillers, [])


def _with_network(trial: Trial, options: Options, seconds: float) -> Trial:
    if seconds < DIFFUSION_SECONDS and options.method != DIFFUSION:
        return trial._replace(notes=["diffusion was not tried, for lack of time; allow more minutes"])
    (only,) = trial.rounds
    fill = candidates.diffusion(only.seen, max(seconds, 5) / 60, options.seed, options.symmetries, options.vector)
    guesses = only.guesses | {DIFFUSION: fill(only.seen, only.smooth)}
    return Trial([only._replace(guesses=guesses)], trial.fillers | {DIFFUSION: fill}, [])


def run(random: np.random.Generator, series: Series, options: Options, end: float) -> Trial:
    """Until `end`, by `time.monotonic`. A network is trained once; without one, small data is hidden several times."""
    measured, names = int(series.measured.sum()), candidates.applicable(options.method, len(series))
    share = float(np.clip(2 * WANTED_CELLS / measured, 0.06, 0.12))
    if options.method == DIFFUSION or (options.method == "auto" and measured >= DIFFUSION_CELLS):
        began, trial = time.monotonic(), _classical_round(random, series, share, names)
        # Scoring the network and choosing take about half as long as the classical methods did.
        left = end - time.monotonic() - 10 - (time.monotonic() - began) / 2
        return _with_network(trial, options, left) if trial.rounds else trial

    rounds: list[Round] = []
    fillers: dict[str, Filler] = {}
    for _ in range(min(MOST_ROUNDS, -(-WANTED_CELLS // max(1, int(share * measured))))):
        began, trial = time.monotonic(), _classical_round(random, series, share, names)
        rounds, fillers = rounds + trial.rounds, trial.fillers or fillers
        if time.monotonic() + (time.monotonic() - began) > end:
            break
    if options.method != "auto":
        return Trial(rounds, fillers, [])
    # Small data has no cells to spare, so the final fill is fitted on them all.
    fillers = candidates.classical(random, names, series, biharmonic(series))
    return Trial(rounds, fillers, [f"diffusion was not tried, since it needs about {DIFFUSION_CELLS:,} measured cells"])
