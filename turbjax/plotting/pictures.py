"""Figures that show fields."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from turbjax import metrics
from turbjax.evaluation import Evaluation
from turbjax.plotting.style import QUANTITY, Study, grid, line, plain_label

PANEL = (1.55, 1.35)


def _show(axes: Axes, plane: np.ndarray, gap: np.ndarray | None = None, **scale: Any) -> Any:
    axes.set(xticks=[], yticks=[])
    if gap is not None:
        axes.contour(gap, [0.5], colors="white" if scale["cmap"] != "RdBu_r" else "black", linewidths=0.6)
    return axes.imshow(plane, origin="lower", **scale)


def _scale(planes: np.ndarray, signed: bool = False) -> dict[str, Any]:
    if signed:
        reach = np.quantile(np.abs(planes), 0.995)
        return {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    return {"cmap": "viridis", "vmin": planes.min(), "vmax": planes.max()}


def examples(study: Study, prefix: str = "") -> Figure:
    """The first test planes, as measured, true and reconstructed by each method's first member."""

    def view(planes: np.ndarray) -> np.ndarray:
        return metrics.gradient(planes[..., 0]) if prefix else planes[..., 0]

    methods = list(dict.fromkeys(method for evaluations in study.values() for method in evaluations))
    first = {gap: next(iter(evaluations.values())).curves for gap, evaluations in study.items()}
    count = min(len(each.curves["truth"]) for evaluations in study.values() for each in evaluations.values())
    rows = [(gap, number % count) for number, gap in enumerate(list(study) * max(1, count // len(study)))]
    scale = _scale(np.stack([view(first[gap]["truth"][number]) for gap, number in rows]), signed=bool(prefix))
    figure, panels = grid(len(rows), 2 + len(methods), PANEL)
    for row, (side, number) in zip(panels, rows, strict=True):
        truth, gap = first[side]["truth"][number], first[side]["gap"]
        row[0].set(ylabel=f"gap {side}", facecolor="0.8")
        _show(row[0], np.where(gap, np.nan, view(truth)), **scale)
        image = _show(row[1], view(truth), gap, **scale)
        for axes, method in zip(row[2:], methods, strict=True):
            if method in study[side]:
                _show(axes, view(study[side][method].curves["samples"][0, number]), gap, **scale)
            else:
                axes.set_axis_off()
    for axes, title in zip(panels[0], ["Measured", "Truth", *map(plain_label, methods)], strict=True):
        axes.set_title(title, fontsize=10)
    figure.colorbar(image, ax=panels, shrink=0.7, label=f"${QUANTITY[prefix]}$")
    return figure


def ensembles(study: Study, method: str) -> Figure:
    """Mean, spread and error side by side, and where the truth ranks among the members over the whole test."""
    chosen: dict[int, Evaluation] = {gap: each[method] for gap, each in study.items() if method in each}
    figure, panels = grid(len(chosen), 5, (2.1, 2.0))
    truths = np.stack([each.curves["truth"][0, ..., 0] for each in chosen.values()])
    scale, deviation = _scale(truths), {"cmap": "magma", "vmin": 0, "vmax": 2 * truths.std()}
    for row, truth, (side, each) in zip(panels, truths, chosen.items(), strict=True):
        members, gap, ranks = each.curves["samples"][:, 0, ..., 0], each.curves["gap"], each.curves["ranks"]
        row[0].set_ylabel(f"gap {side}")
        _show(row[0], truth, gap, **scale)
        field = _show(row[1], members.mean(0), gap, **scale)
        _show(row[2], members.std(0, ddof=1), gap, **deviation)
        error = _show(row[3], np.abs(members.mean(0) - truth), gap, **deviation)
        row[4].bar(range(len(ranks)), ranks, color=line(method)["color"])
        row[4].axhline(1 / len(ranks), color="black", linestyle=":")
        row[4].set(xlabel="rank of the truth", ylabel="share of cells")
        row[4].locator_params("x", integer=True)
    titles = "Truth", f"{plain_label(method)}: mean", "Spread", "Error of the mean", "Ranks, all fields"
    for axes, title in zip(panels[0], titles, strict=True):
        axes.set_title(title, fontsize=10)
    figure.colorbar(field, ax=panels[:, :2], location="bottom", shrink=0.8, label="$u$")
    figure.colorbar(error, ax=panels[:, 2:4], location="bottom", shrink=0.8, label="deviation in $u$")
    return figure


def process(rows: dict[str, np.ndarray], log_snrs: np.ndarray) -> Figure:
    """Named sequences of standardised planes, `(level, y, x)`, from clean on the left to noise on the right."""
    figure, panels = grid(len(rows), len(log_snrs), PANEL)
    for row, (name, planes) in zip(panels, rows.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, plane in zip(row, planes, strict=True):
            image = _show(axes, plane, cmap="viridis", vmin=-2.5, vmax=4)
    for axes, log_snr in zip(panels[0], log_snrs, strict=True):
        axes.set_title(f"log-SNR {log_snr:.1f}" if np.isfinite(log_snr) else "clean", fontsize=10)
    figure.colorbar(image, ax=panels, shrink=0.8, label="standardised $u$")
    return figure
