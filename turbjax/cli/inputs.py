"""What `fill` and `train` both take."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from turbjax.cli import reading_options
from turbjax.errors import InputError
from turbjax.io.series import read


def files(arguments: Namespace) -> list[Path]:
    return [*arguments.files, *filter(None, [arguments.exclude])]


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


def fields(arguments: Namespace) -> tuple[xarray.Dataset, dict[str, Any]]:
    """The data, and the keywords that describe it."""
    data = read(arguments.files, **reading_options(arguments))
    for note in data.attrs["notes"].splitlines():
        print(f"Note: {note}.")
    exclude = _mask(arguments.exclude, data) if arguments.exclude else None
    return data, {"exclude": exclude, "periodic": arguments.periodic, "symmetries": arguments.symmetries}


@contextlib.contextmanager
def blamed(arguments: Namespace) -> Iterator[None]:
    """Name the input in errors that concern its values."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{arguments.files[0]}: {error}") from error
