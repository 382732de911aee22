"""Noise levels as data. A schedule runs from noise to the clean field, and a sampler steps between neighbours."""

from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from turbjax.errors import InputError, require_count


class Level(NamedTuple):
    """x = alpha·clean + sigma·noise, with alpha² + sigma² = 1. In the paper's terms alpha is √ᾱ."""

    alpha: Any
    sigma: Any

    @property
    def log_snr(self) -> jax.Array:
        return 2 * jnp.log(jnp.divide(self.alpha, self.sigma))


Schedule: TypeAlias = Level
"""A `Level` whose members have a leading axis: one more entry than there are steps."""


def level_at(log_snr: Any) -> Level:
    return Level(jnp.sqrt(jax.nn.sigmoid(log_snr)), jnp.sqrt(jax.nn.sigmoid(-log_snr)))


def from_log_snr(log_snrs: Any) -> Schedule:
    """One step from each of these rising levels, the last of them to the clean field."""
    log_snrs = np.asarray(log_snrs, float)
    if log_snrs.ndim != 1 or not log_snrs.size or not np.isfinite(log_snrs).all() or (np.diff(log_snrs) <= 0).any():
        raise InputError(f"a schedule needs finite, rising log signal-to-noise ratios, not {log_snrs}")
    snr = np.exp(log_snrs)
    alpha, sigma = np.append(np.sqrt(snr / (1 + snr)), 1), np.append(np.sqrt(1 / (1 + snr)), 0)
    return Level(alpha.astype(np.float32), sigma.astype(np.float32))


def even_log_snr(steps: int, first: float = -8.0, last: float = 6.5) -> Schedule:
    """Levels evenly spaced in the logarithm of the signal-to-noise ratio."""
    return from_log_snr(np.linspace(first, last, require_count(steps, "steps")))


def linear_beta(steps: int = 1000, first: float = 1e-4, last: float = 0.09) -> Schedule:
    """ᾱ_n = Π(1 − β_s) with β linear in s. The defaults are those that the paper samples with."""
    log_signal = np.cumsum(np.log1p(-np.linspace(first, last, require_count(steps, "steps"))))[::-1]
    return from_log_snr(log_signal - np.log(-np.expm1(log_signal)))


def resample(levels: Schedule, jump: int, repeats: int, until: float = np.inf) -> Schedule:
    """RePaint's back-and-forth: after every `jump` steps, return to where they began, `repeats` − 1 more times.

    Stretches that begin at a log-SNR of `until` or more are passed once. So is the last, which ends on the clean field.
    """
    jump, repeats = require_count(jump, "jump"), require_count(repeats, "repeats")
    steps = len(levels.alpha) - 1
    path = [0]
    for start in range(0, steps, jump):
        stretch = list(range(start + 1, min(start + jump, steps) + 1))
        again = stretch[-1] < steps and 2 * np.log(levels.alpha[start] / levels.sigma[start]) < until
        path += stretch + [start, *stretch] * (repeats - 1) * bool(again)
    return Level(levels.alpha[np.array(path)], levels.sigma[np.array(path)])


def is_jump(level: Level, following: Level) -> Any:
    """Whether this move adds noise. The ratios tell levels apart even where sigma rounds to one."""
    return following.alpha * level.sigma < level.alpha * following.sigma


def moves(levels: Schedule) -> tuple[Level, Level]:
    """Where each move starts, and where it ends."""
    return Level(levels.alpha[:-1], levels.sigma[:-1]), Level(levels.alpha[1:], levels.sigma[1:])


def evaluations(levels: Schedule) -> int:
    """How many times a pass through `levels` calls the denoiser."""
    return int((~is_jump(*moves(levels))).sum())
