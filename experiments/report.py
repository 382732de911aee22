"""The study as one self-contained HTML page."""

from html import escape
from pathlib import Path

from experiments.figures import all_figures
from turbjax.data.planes import DataSet
from turbjax.evaluation import Evaluation, figure
from turbjax.model import Model
from turbjax.plotting import page, style


def _entry(evaluation: Evaluation, name: str) -> str:
    value, _, error = figure(evaluation.scores[name], evaluation.errors[name]).partition(" ")
    floor = f"<small>floor {figure(evaluation.floors[name])}</small>" if name in evaluation.floors else ""
    return f"{value}<small>{error}</small>{floor}"


def _scores(gap: int, evaluations: dict[str, Evaluation]) -> str:
    names = list(next(iter(evaluations.values())).scores)
    rows = (
        [escape(style.label(method)), f"{each.fields:,}", str(each.members), *(_entry(each, name) for name in names)]
        for method, each in evaluations.items()
    )
    return f"<h3>Gap {gap}</h3>" + page.table(["method", "fields", "members", *names], rows)


def _training(name: str, model: Model) -> list[str]:
    own, *earlier = (stage.get("seconds", 0) / 60 for stage in model.stages)
    steps = escape(str(model.stages[0].get("steps", 0)))
    return [escape(name), f"{model.size:,}", steps, f"{own:.1f}", f"{sum(earlier):.1f}"]


def write(
    workdir: Path, study: dict[int, dict[str, Evaluation]], data: DataSet, source: str, models: dict[str, Model]
) -> None:
    """Write `report.html`, and each figure as PNG and PDF in `figures/`."""
    origin = escape(source) or "the bundled sample of turbjax's own simulation, which is not TURB-Rot"
    parts = [
        f"<p>Data: {origin}. It has {len(data.train.fields):,} training and {len(data.test.fields):,} test planes, "
        "which are randomly shifted. Gaps are centred squares. Figure numbers are those of Li et al.</p>",
        "<h2>Figures</h2>",
    ]
    for name, caption, drawn in all_figures(study, data, models):
        style.save(drawn, workdir / "figures" / name)
        parts.append(page.picture(workdir / "figures" / f"{name}.png", caption))
    parts += [
        "<h2>Scores</h2><p>Lower is better, but for spread_skill, where 1 is calibrated. ± is the standard deviation "
        "when whole snapshots are resampled. A floor is the same divergence between two samples of the truth.</p>",
        *(_scores(gap, evaluations) for gap, evaluations in study.items()),
    ]
    if models:
        header = ["model", "parameters", "steps", "minutes", "minutes of the models it started from"]
        parts += ["<h2>Training</h2>", page.table(header, (_training(name, model) for name, model in models.items()))]
    page.write(workdir / "report.html", "Reconstructing rotating turbulence", parts)
