"""The study as one self-contained HTML page."""

import base64
import json
from collections.abc import Iterable
from html import escape
from pathlib import Path

from experiments.figures import all_figures
from turbjax import storage
from turbjax.data.planes import DataSet
from turbjax.evaluation import Evaluation, figure
from turbjax.model import Model
from turbjax.plotting import style

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 1280px; padding: 0 1em; color: #222 }
table { border-collapse: collapse; font-size: 12.5px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 7px; text-align: right; border-bottom: 1px solid #ddd; vertical-align: top }
th:first-child, td:first-child { text-align: left; white-space: nowrap }
small { display: block; color: #777; white-space: nowrap }
figure { margin: 2.5em 0 } img { max-width: 100% } div { overflow-x: auto }
"""


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The rows hold HTML already."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{entry}</td>" for entry in row) + "</tr>" for row in rows)
    return f"<div><table><tr>{head}</tr>{body}</table></div>"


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
    return f"<h3>Gap {gap}</h3>" + _table(["method", "fields", "members", *names], rows)


def _training(name: str, model: Model) -> list[str]:
    record = json.loads(model.record)
    before = (record.get("start") or {}).get("seconds", 0)
    minutes = (f"{seconds / 60:.1f}" for seconds in (record.get("seconds", 0), before))
    return [escape(name), f"{model.size:,}", escape(str(record.get("steps", 0))), *minutes]


def write(
    workdir: Path, study: dict[int, dict[str, Evaluation]], data: DataSet, source: str, models: dict[str, Model]
) -> None:
    """Write `report.html`, and each figure as PNG and PDF in `figures/`."""
    origin = escape(source) or "the bundled sample of turbjax's own simulation, which is not TURB-Rot"
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>turbjax study</title><style>{STYLE}</style>',
        "<h1>Reconstructing rotating turbulence</h1>",
        f"<p>Data: {origin}. It has {len(data.train.fields):,} training and {len(data.test.fields):,} test planes, "
        "which are randomly shifted. Gaps are centred squares. Figure numbers are those of Li et al.</p>",
        "<h2>Figures</h2>",
    ]
    for name, caption, drawn in all_figures(study, data, models):
        style.save(drawn, workdir / "figures" / name)
        picture = base64.b64encode((workdir / "figures" / f"{name}.png").read_bytes()).decode()
        page.append(
            f'<figure><img alt="{name}" src="data:image/png;base64,{picture}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )
    page += [
        "<h2>Scores</h2><p>Lower is better, but for spread_skill, where 1 is calibrated. ± is the standard deviation "
        "when whole snapshots are resampled. A floor is the same divergence between two samples of the truth.</p>",
        *(_scores(gap, evaluations) for gap, evaluations in study.items()),
    ]
    if models:
        header = ["model", "parameters", "steps", "minutes", "minutes of the model it started from"]
        page += ["<h2>Training</h2>", _table(header, (_training(name, model) for name, model in models.items()))]
    storage.write_text(workdir / "report.html", "\n".join([*page, "</html>\n"]))
