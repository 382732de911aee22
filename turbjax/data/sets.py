"""Opening a data set."""

from pathlib import Path

import numpy as np

from turbjax import spectral
from turbjax.data.planes import DataSet, Planes


def open_data(path: str) -> DataSet:
    parts = {"train": [], "validation": [], "test": []}
    first = 0
    for file in sorted(Path(path).glob("*.npy")):
        speed = np.linalg.norm(np.load(file).astype(np.float32), axis=-1, keepdims=True)
        held = max(1, round(0.06 * len(speed)))
        for number, planes in enumerate(speed):
            part = "test" if file.name.startswith("test") else "train" if number < len(speed) - held else "validation"
            parts[part].append(Planes(planes, np.full(len(planes), first + number)))
        first += len(speed)
    train, validation, test = (Planes(*map(np.concatenate, zip(*part))) for part in parts.values())
    return DataSet(train, validation, test, spectral.mean_power(train.fields - train.fields.mean((0, 1, 2), dtype=float), True))
