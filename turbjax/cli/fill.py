"""`turbjax fill`."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

from turbjax import api, parallel
from turbjax.cli import inputs
from turbjax.errors import LeftUnfilled
from turbjax.io import output
from turbjax.model import load
from turbjax.record import Filled


def _settings(arguments: Namespace, filled: Filled) -> dict[str, Any]:
    """What the output records of how it was made."""
    settings = {name: getattr(arguments, name) for name in ("method", "samples", "seed", "minutes")}
    settings |= {name: int(getattr(arguments, name)) for name in ("drop_outliers", "fill_unseen")}
    settings["periodic"] = arguments.periodic or filled.mean.attrs.get("periodic", "")
    settings["symmetries"] = ",".join(arguments.symmetries)
    if arguments.model:
        settings |= {"model": Path(arguments.model).name, "check": int(not arguments.no_check)}
        settings["method"] = "palette" if arguments.method == "auto" else arguments.method
    if filled.report:
        settings |= {"expected_nmse": filled.report.expected_nmse, "report": str(filled.report)}
    return settings


def run(arguments: Namespace) -> None:
    parallel.one_device_per_core()
    page = arguments.output.with_suffix(".report.html")
    output.require_writable(arguments.output, inputs.files(arguments))
    output.require_writable(page, inputs.files(arguments), (".html",))
    model = load(arguments.model) if arguments.model else None
    data, options = inputs.fields(arguments)
    options |= {name: getattr(arguments, name) for name in ("method", "samples", "seed", "minutes", "fill_unseen")}
    with inputs.blamed(arguments), warnings.catch_warnings():
        warnings.simplefilter("ignore", LeftUnfilled)  # The report says the same.
        filled = api.fill(data, model, check=not arguments.no_check, **options)

    output.write(arguments.output, filled, _settings(arguments, filled))
    if filled.report:
        from turbjax.plotting import trust  # Matplotlib is slow to import.

        others = f" and {len(arguments.files) - 1:,} more files" if len(arguments.files) > 1 else ""
        trust.write(page, filled, arguments.files[0].name + others)
        print(filled.report, f"Pictures are in {page}", sep="\n")
    cells, frames = int(filled.gap.to_dataarray().any("variable").sum()), data.sizes["time"]
    print(f"Filled {cells:,} cells in {frames:,} fields, {arguments.samples} times over: {arguments.output}")
