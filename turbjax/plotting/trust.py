"""The report on a fill of someone's own data: what was done, and how far to trust it."""

from html import escape
from typing import Any

import numpy as np
import xarray
from matplotlib.figure import Figure

from turbjax import storage
from turbjax.auto.report import DISTANCES, Report
from turbjax.plotting import page
from turbjax.plotting.overview import title
from turbjax.plotting.style import grid, with_legend

MOST_VARIABLES = 6


def before_and_after(filled: Any, names: list[str], frame: int) -> Figure:
    x, y = filled.mean["x"], filled.mean["y"]
    shape = float(np.clip(np.ptp(y.values) / np.ptp(x.values), 0.15, 1.5))
    figure, panels = grid(2 * len(names), 2, (5.6, 4.3 * shape + 0.45), sharex=True, sharey=True)
    for name, four in zip(names, panels.reshape(-1, 4), strict=True):
        mean, std = filled.mean[name][frame], filled.std[name][frame]
        low, high = np.nanquantile(mean, (0.005, 0.995))
        planes = {
            "measured": mean.where(~filled.gap[name][frame]),
            "mean": mean,
            "one member": filled.samples[name][0, frame],
        }
        for axes, (heading, plane) in zip(four, [*planes.items(), ("expected error", std)], strict=True):
            colours: Any = {"cmap": "Oranges", "vmin": 0} if plane is std else {"vmin": low, "vmax": high}
            figure.colorbar(axes.pcolormesh(x, y, plane, **colours), ax=axes, label=title(mean))
            axes.pcolormesh(x, y, np.where(np.isnan(mean), 0.7, np.nan), cmap="gray", vmin=0, vmax=1)
            axes.set(title=heading, xlabel=title(x), ylabel=title(y))
            axes.label_outer()
    return figure


def error_by_distance(report: Report) -> Figure:
    figure, ((errors, shares),) = grid(1, 2, (5.2, 3.2), sharex=True)
    curves = report.by_distance
    shown = np.flatnonzero(curves["share"])
    ranges = [f"{low:g}–{high:g}" for low, high in zip(DISTANCES[:-2], DISTANCES[1:], strict=False)]
    labels = np.array([*ranges, f"{DISTANCES[-2]:g}+", "blank frame"])[shown]
    errors.plot(labels, curves["expected"][shown], "o-", label="expected in the gaps")
    if "found" in curves:
        errors.plot(labels, curves["found"][shown], "kx", label="found on hidden cells")
    shares.bar(labels, curves["share"][shown], color="0.6")
    errors.set(xlabel="cells to the nearest measurement", ylabel="nmse", ylim=(0, None))
    shares.set(xlabel="cells to the nearest measurement", ylabel="share of the gaps")
    return with_legend(figure)


def _power(fields: np.ndarray, chosen: np.ndarray, length: int) -> np.ndarray:
    pieces = _pieces(fields, length)[chosen].astype(float)
    pieces = (pieces - pieces.mean(-1, keepdims=True)) * np.hanning(length + 2)[1:-1]
    return np.mean(np.abs(np.fft.rfft(pieces)) ** 2, 0)[1:] / length


def _pieces(fields: np.ndarray, length: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(fields, length, -1)[..., :: max(1, length // 4), :]


def spectra(filled: Any, names: list[str]) -> Figure:
    """Gappy rows have no spectrum, so short pieces of rows are compared: the least filled with the most filled."""
    figure, (row,) = grid(1, len(names), (4.4, 3.3))
    frames = slice(None, None, max(1, filled.mean[names[0]].size // 2_000_000))
    for axes, name in zip(row, names, strict=True):
        mean, member, gap = (
            np.asarray(a)
            for a in (filled.mean[name][frames], filled.samples[name][0, frames], filled.gap[name][frames])
        )
        length = min(16, mean.shape[-1])
        share = np.where(np.isnan(_pieces(mean, length)).any(-1), np.nan, _pieces(gap, length).mean(-1))
        if not np.isfinite(share).any():
            continue
        least, most = share <= np.nanmin(share), share >= 0.75 * np.nanmax(share)
        for label, fields, chosen, line in (
            ("measured", mean, least, "k-"),
            ("filled: mean", mean, most, "C0--"),
            ("filled: one member", member, most, "C1-"),
        ):
            axes.semilogy(np.fft.rfftfreq(length)[1:], _power(fields, chosen, length) + 1e-300, line, label=label)
        axes.set(xlabel="cycles a cell, along x", ylabel="power", title=title(filled.mean[name]))
    return with_legend(figure)


def write(path: storage.PathLike, filled: Any, source: str) -> None:
    """`filled` is what `turbjax.fill` gave for a Dataset from `turbjax.read`, with its report."""
    report, names = filled.report, list(filled.mean)[:MOST_VARIABLES]
    gaps: xarray.DataArray = filled.gap.to_dataarray().sum(["variable", "y", "x"])
    gappy = np.flatnonzero(gaps)
    frame = int(gappy[np.argsort(gaps.values[gappy])[len(gappy) // 2]])
    header, *rows = report.rows()
    parts = [f"<p>{escape(line)}</p>" for line in report.summary()]
    if rows:
        parts += [
            f"<p>{report.hidden:,} measured cells were hidden in the shapes of the data's own gaps, and kept out of "
            "all fitting. nmse is the mean square error there over the variance of the measurements.</p>",
            page.table(header, ([escape(entry) for entry in row] for row in rows)),
        ]
    usual = f"Frame {frame}, whose gaps are of the usual size. Gaps are white, and excluded cells grey."
    rough = (
        "Spectra of pieces of rows, where most is measured and where most is filled. The mean is smoother than any "
        "real field, so take statistics from the members."
    )
    parts += [
        page.picture(before_and_after(filled, names, frame), usual),
        page.picture(error_by_distance(report), "The error by distance from the nearest measurement."),
        page.picture(spectra(filled, names), rough),
    ]
    page.write(path, f"How far to trust the fill of {source}", parts)
