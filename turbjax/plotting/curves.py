"""Figures of scores and statistics."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from turbjax.evaluation import Evaluation
from turbjax.plotting.style import QUANTITY, TRUTH, Study, grid, line, with_legend


def _panels(row: np.ndarray, study: Study) -> Iterator[tuple[Axes, str, Evaluation]]:
    """A panel for each gap, once for each of its methods."""
    for axes, (gap, evaluations) in zip(row, study.items(), strict=True):
        axes.set_title(f"gap {gap}")
        for method, evaluation in evaluations.items():
            yield axes, method, evaluation


def _by_method(study: Study) -> dict[str, dict[int, Evaluation]]:
    methods = dict.fromkeys(method for evaluations in study.values() for method in evaluations)
    return {method: {gap: each[method] for gap, each in study.items() if method in each} for method in methods}


def scores_against_gap(study: Study, prefix: str = "") -> Figure:
    """MSE and JS divergence of the field or, with `prefix="grad_"`, of its gradient."""
    figure, (row,) = grid(1, 3)
    names = {"mse": r"MSE / $\sigma_p \sigma_t$", "nmse": r"MSE / $\sigma_t^2$", "jsd": "JS divergence"}
    for axes, (score, name) in zip(row, names.items(), strict=True):
        for method, series in _by_method(study).items():
            if (method, score) == ("shuffled", "jsd"):
                continue  # Its values are the truth's own, in another order.
            values, errors = np.transpose(
                [(e.scores[prefix + score], e.errors[prefix + score]) for e in series.values()]
            )
            axes.errorbar(list(series), values, errors, capsize=2, **line(method, markers=True))
        axes.set(xlabel="side of the gap, $l$ (cells)", ylabel=f"{name} of ${QUANTITY[prefix]}$")
    floors = [
        max(evaluations.values(), key=lambda e: e.fields).floors[prefix + "jsd"] for evaluations in study.values()
    ]
    row[-1].plot(list(study), floors, "k:", label="Noise floor")
    row[-1].set_yscale("log")
    return with_legend(figure)


def densities(study: Study, prefix: str = "") -> Figure:
    """PDFs of the values in the gap."""
    figure, (row,) = grid(1, len(study), sharey=True)
    for axes, method, evaluation in _panels(row, study):
        bins, pdfs = evaluation.curves[prefix + "bins"], evaluation.curves[prefix + "pdf"]
        predicted, true = np.where(pdfs > 0, pdfs, np.nan)
        if not axes.lines:
            axes.semilogy(bins, true, **TRUTH)
        axes.semilogy(bins, predicted, **line(method))
        axes.set_xlabel(f"${QUANTITY[prefix]}$" + " (per cell)" * bool(prefix))
    row[0].set_ylabel("PDF")
    return with_legend(figure)


def error_densities(study: Study, prefix: str = "") -> Figure:
    """PDFs of each field's mean squared error."""
    figure, (row,) = grid(1, len(study), sharex=True)
    logs = {
        id(each): np.log10(each.curves[prefix + "field_errors"].clip(1e-30))
        for evaluations in study.values()
        for each in evaluations.values()
    }
    edges = np.histogram_bin_edges(np.concatenate(list(logs.values())), 28)
    for axes, method, evaluation in _panels(row, study):
        axes.semilogx(
            10 ** ((edges[1:] + edges[:-1]) / 2),
            np.histogram(logs[id(evaluation)], edges, density=True)[0],
            **line(method),
        )
        axes.set_xlabel(rf"$\Delta$, one field's squared error in ${QUANTITY[prefix]}$")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
    row[0].set_ylabel(r"PDF of $\log_{10} \Delta$")
    return with_legend(figure)


def spectra(study: Study) -> Figure:
    figure, (top, bottom) = grid(2, len(study), (3.6, 2.5), sharex=True, sharey="row")
    for axes, method, evaluation in _panels(top, study):
        shells, (predicted, true) = evaluation.curves["wavenumbers"][:32], evaluation.curves["spectrum"][:, :32]
        below = bottom[list(top).index(axes)]
        if not axes.lines:
            axes.loglog(shells, true, **TRUTH)
            below.axhline(1, **TRUTH)
        axes.loglog(shells, predicted, **line(method))
        below.semilogx(shells, predicted / true, **line(method))
        below.set(xlabel="$k$", ylim=(0, 1.8))
    top[0].set_ylabel("$E(k)$")
    bottom[0].set_ylabel("$E(k) / E_t(k)$")
    return with_legend(figure)


def flatness(study: Study) -> Figure:
    figure, (row,) = grid(1, len(study), sharey=True)
    for axes, method, evaluation in _panels(row, study):
        separations, (predicted, true) = evaluation.curves["separations"], evaluation.curves["flatness"]
        if not axes.lines:
            axes.loglog(separations, true, **TRUTH)
        axes.loglog(separations, predicted, **line(method, markers=True))
        axes.set_xlabel("$r$ (cells)")
        axes.set_xticks(separations, map(str, separations))
        axes.xaxis.minorticks_off()
    for set_formatter in (row[0].yaxis.set_major_formatter, row[0].yaxis.set_minor_formatter):
        set_formatter("{x:g}")
    row[0].set_ylabel("flatness $F(r)$")
    return with_legend(figure)


def quality_against_cost(study: Study) -> Figure:
    figure, (row,) = grid(1, len(study), sharex=True)
    for axes, method, each in _panels(row, study):
        style = line(method, markers=True)
        style.update(markersize=7, linestyle="")
        axes.errorbar(1e3 * each.seconds / each.fields, each.scores["crps"], each.errors["crps"], **style)
        axes.set(xscale="log", xlabel="milliseconds a field, all members")
    row[0].set_ylabel("CRPS (lower is better)")
    return with_legend(figure)
