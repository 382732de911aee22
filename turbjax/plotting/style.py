"""What all figures share."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from turbjax import storage
from turbjax.evaluation import Evaluation

Study: TypeAlias = Mapping[int, Mapping[str, Evaluation]]
"""Evaluations by the side of the gap, then by the method's name."""

METHODS = {
    "palette": ("Palette", "#0072B2", "o"),
    "repaint": ("RePaint", "#009E73", "s"),
    "gan": ("GAN", "#E69F00", "^"),
    "kriging": ("Kriging", "#CC79A7", "D"),
    "kriging_ensemble": ("Kriging ensemble", "#7B3294", "d"),
    "gappy_pod": ("Gappy POD", "#8C6D31", "v"),
    "extended_pod": ("Extended POD", "#7F7F7F", "x"),
    "estimate": ("Network's estimate", "#56B4E9", "P"),
    "shuffled": ("Shuffled", "#D62728", "+"),
    "palette_per_gap": ("Palette, one gap", "#002F5C", "h"),
    "repaint_unconditional": ("RePaint, unconditional", "#7FBC41", "p"),
}
DPI = 130
TRUTH = {"color": "black", "label": "Truth", "linewidth": 2.2, "zorder": 1}
QUANTITY = {"": "u", "grad_": r"\partial u / \partial x_1"}
"""The symbol for each prefix of scores and curves."""


def label(method: str) -> str:
    return METHODS[method][0] if method in METHODS else method


def plain(text: str) -> str:
    """A user's text, safe from Matplotlib's reading of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def plain_label(method: str) -> str:
    return plain(label(method))


def line(method: str, markers: bool = False) -> dict[str, Any]:
    """A method's colour and label, the same in every figure."""
    own = ("", matplotlib.colormaps["Dark2"](zlib.crc32(method.encode()) % 8), "*")
    _, colour, marker = METHODS.get(method, own)
    style = {"color": colour, "label": plain_label(method), "linewidth": 1.2}
    return style | ({"marker": marker, "markersize": 4.5} if markers else {})


def grid(rows: int, columns: int, size: tuple[float, float] = (3.6, 3.0), **sharing: Any) -> tuple[Figure, np.ndarray]:
    """A figure and its `(row, column)` axes, each of `size` inches."""
    figure = Figure((size[0] * columns + 0.7, size[1] * rows + 0.7), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def with_legend(figure: Figure) -> Figure:
    """One legend for all the panels."""
    entries = {
        name: handle for axes in figure.axes for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = min(5, int(figure.get_figwidth() / 1.7))
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns, frameon=False)
    return figure


def save(figure: Figure, stem: Path, formats: tuple[str, ...] = ("png", "pdf")) -> None:
    for suffix in formats:
        with storage.atomic(stem.with_suffix(f".{suffix}")) as scratch:
            figure.savefig(scratch, dpi=DPI)
