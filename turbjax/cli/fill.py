"""`turbjax fill`."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import xarray

from turbjax import api, parallel
from turbjax.cli import reading_options
from turbjax.errors import InputError
from turbjax.io import output
from turbjax.io.series import read
from turbjax.model import load


def _mask(path: Path, data: xarray.Dataset) -> np.ndarray:
    mask = read(path)
    if any(np.array_equal(mask[name], range(mask.sizes[name])) for name in set(data.turned) - set(mask.turned)):
        raise InputError(
            f"{path}: {data.turned} falls in the data, so the mask needs coordinates to say which way up it is"
        )
    masks = mask.to_dataarray().to_numpy()
    if masks.shape[:2] != (1, 1):
        raise InputError(f"{path}: a mask must be a single field")
    return masks[0, 0]


def run(arguments: Namespace) -> None:
    parallel.one_device_per_core()
    output.require_writable(arguments.output, [*arguments.files, *filter(None, [arguments.exclude])])
    model, data = load(arguments.model), read(arguments.files, **reading_options(arguments))
    for note in data.attrs["notes"].splitlines():
        print(f"Note: {note}.")
    settings = {name: getattr(arguments, name) for name in ("method", "samples", "seed")}
    exclude = _mask(arguments.exclude, data) if arguments.exclude else None
    try:
        filled = api.fill(data, model, exclude=exclude, check=not arguments.no_check, **settings)
    except InputError as error:
        raise InputError(f"{arguments.files[0]}: {error}") from error
    settings |= {"model": Path(arguments.model).name, "drop_outliers": int(arguments.drop_outliers)}
    output.write(arguments.output, filled, settings | {"check": int(not arguments.no_check)})
    cells = int(filled.gap.to_dataarray().any("variable").sum())
    print(
        f"Filled {cells:,} cells in {data.sizes['time']:,} fields, {arguments.samples} times over: {arguments.output}"
    )
