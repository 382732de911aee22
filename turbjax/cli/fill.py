"""`turbjax fill`."""

import warnings
from argparse import Namespace
from pathlib import Path

from turbjax import api, parallel
from turbjax.cli import inputs
from turbjax.errors import LeftUnfilled
from turbjax.io import output
from turbjax.model import load


def run(arguments: Namespace) -> None:
    parallel.one_device_per_core()
    page = arguments.output.with_suffix(".report.html")
    output.require_writable(arguments.output, inputs.files(arguments))
    output.require_writable(page, inputs.files(arguments), (".html",))
    model = load(arguments.model) if arguments.model else None
    data, options = inputs.fields(arguments)
    settings = {name: getattr(arguments, name) for name in ("method", "samples", "seed", "minutes")}
    with inputs.blamed(arguments), warnings.catch_warnings():
        warnings.simplefilter("ignore", LeftUnfilled)  # The report says the same.
        filled = api.fill(
            data, model, fill_unseen=arguments.fill_unseen, check=not arguments.no_check, **options, **settings
        )

    settings |= {name: int(getattr(arguments, name)) for name in ("drop_outliers", "fill_unseen")}
    settings |= {
        "periodic": options["periodic"] or data.attrs.get("periodic", ""),
        "symmetries": ",".join(arguments.symmetries),
    }
    if model:
        settings |= {"model": Path(arguments.model).name, "check": int(not arguments.no_check)}
        settings["method"] = "palette" if arguments.method == "auto" else arguments.method
    if filled.report:
        settings |= {"expected_nmse": filled.report.expected_nmse, "report": str(filled.report)}
    output.write(arguments.output, filled, settings)
    if filled.report:
        from turbjax.plotting import trust  # Matplotlib is slow to import.

        others = f" and {len(arguments.files) - 1:,} more files" * (len(arguments.files) > 1)
        trust.write(page, filled, arguments.files[0].name + others)
        print(filled.report, f"Pictures are in {page}", sep="\n")
    cells = int(filled.gap.to_dataarray().any("variable").sum())
    print(
        f"Filled {cells:,} cells in {data.sizes['time']:,} fields, {arguments.samples} times over: {arguments.output}"
    )
