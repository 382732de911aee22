"""Scores of reconstructions against the truth. docs/scores.md defines them."""

from turbjax.metrics.statistics import flatness, gradient, histogram, increment_moments, js_divergence, spectrum
from turbjax.metrics.tally import Tally, score

__all__ = ["Tally", "flatness", "gradient", "histogram", "increment_moments", "js_divergence", "score", "spectrum"]
