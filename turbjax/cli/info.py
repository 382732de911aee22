"""`turbjax info`."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import xarray

from turbjax.cli import reading_options
from turbjax.io import outliers, output
from turbjax.io.series import read

SHADES = ".:-=+*%@"
SKETCH_WIDTH = 64


def _describe_model(name: str) -> None:
    from turbjax.model import load

    model = load(name)
    print(model, f"gaps: {f'the centred square of side {model.gap}' if model.gap else 'any shape'}", sep="\n")
    print(f"training values: centred on {model.scaling.offset}, in units of {model.scaling.scale}")
    print("training:", json.dumps(json.loads(model.record), indent=1))


def _span(variable: xarray.DataArray) -> str:
    values = variable.to_numpy()
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if not values.size:
        return "nothing"
    ends = [f"{end:.6g}" if values.dtype.kind in "fiu" else str(end) for end in (values.min(), values.max())]
    return f"{' to '.join(ends)} {variable.attrs.get('units', '')}".strip()


def _sketch(field: np.ndarray, excluded: np.ndarray, outlying: np.ndarray) -> str:
    """A field in characters, which are about twice as tall as wide."""
    low, high = np.quantile(field[np.isfinite(field)], (0.02, 0.98)) if np.isfinite(field).any() else (0, 1)
    shades = np.array(list(SHADES))[np.digitize(np.nan_to_num(field), np.linspace(low, high, len(SHADES) + 1)[1:-1])]
    cells = np.select([excluded, np.isnan(field), outlying], ["#", " ", "!"], shades)
    shape = min(32, max(2, SKETCH_WIDTH * field.shape[0] // field.shape[1] // 2)), SKETCH_WIDTH
    picked = cells[np.ix_(*(np.arange(count) * size // count for count, size in zip(shape, field.shape, strict=True)))]
    return "\n".join(f"|{''.join(row)}|" for row in picked[::-1])


def run(arguments: Namespace) -> None:
    first = Path(arguments.files[0])
    if first.is_dir() or first.name == "model.npz" or not (first.suffix or first.exists()):
        _describe_model(arguments.files[0])
        return
    data = read(arguments.files, **reading_options(arguments))
    values, outlying = data.to_dataarray().to_numpy(), outliers.find(data)
    excluded = np.broadcast_to(data["excluded"], outlying.shape)
    gap = np.isnan(values).any(0) & ~excluded
    facts = {
        "format": data.attrs["format"],
        "grid": "{} frames of {} × {} cells (y × x)".format(*outlying.shape),
        **{str(name): _span(data[name]) for name in ("time", "y", "x", *data)},
        "gaps": f"{gap.sum():,} ({gap.mean():.1%}); {gap.all(0).sum():,} cells are missing from every frame",
        "excluded": f"{excluded.sum():,} ({excluded.mean():.1%})",
        "outliers": f"{outlying.sum():,} by the normalised median test; --drop-outliers turns them into gaps",
    }
    for name, fact in [*facts.items(), *(("note", note) for note in data.attrs["notes"].splitlines())]:
        print(f"{name:9} {fact}")
    shown = values[0, 0] if len(values) == 1 else np.linalg.norm(values[:, 0], axis=0)
    print("\nThe first frame, with y upward. Gaps are blank, # is excluded, and ! is an outlier.")
    print(_sketch(shown, excluded[0], outlying[0]))
    if arguments.output:
        from turbjax.plotting import overview, style

        output.require_writable(arguments.output, map(Path, arguments.files), (".png", ".pdf"))
        figure = overview.first_frame(data, outlying[0], gap.mean(0))
        style.save(figure, arguments.output, (arguments.output.suffix[1:],))
