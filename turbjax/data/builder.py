"""The tensorflow-datasets builder. It needs no TensorFlow."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from turbjax.data import layouts
from turbjax.data.planes import Planes


class RotatingPlanes(tfds.core.GeneratorBasedBuilder):
    """Randomly shifted planes of speed from the files at `source`, split by time into train, validation and test."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, source: Path, data_dir: str | None = None) -> None:
        self._source = source
        self._shape = next(layouts.snapshots(source, "test"))[1].shape[1:]
        # Each state of the files is a config of its own, so that changed files are prepared again.
        name = hashlib.sha256(json.dumps(layouts.fingerprint(source)).encode()).hexdigest()[:16]
        super().__init__(data_dir=data_dir, config=tfds.core.BuilderConfig(name=name), file_format="array_record")

    def _info(self) -> tfds.core.DatasetInfo:
        speed = tfds.features.Tensor(shape=self._shape, dtype=np.float32, encoding="bytes")
        features = tfds.features.FeaturesDict({"index": np.int64, "snapshot": np.int64, "speed": speed})
        return _LocalInfo(builder=self, description=self.__doc__, features=features)

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {part: self._generate_examples(part) for part in layouts.PARTS}

    def _generate_examples(self, part: str) -> Iterator[tuple[int, dict[str, Any]]]:
        indices = itertools.count()
        for snapshot, planes in layouts.snapshots(self._source, part):
            shifts = np.random.default_rng(snapshot).integers(planes.shape[1:3], size=(len(planes), 2))
            for plane, shift, index in zip(planes, shifts, indices, strict=False):
                yield index, {"index": index, "snapshot": snapshot, "speed": np.roll(plane, shift, (0, 1))}


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """A user's own files are in no public catalogue, so do not ask one."""


def prepared(source: Path) -> list[Planes]:
    """The planes of each part in order of time, built on first use under `TFDS_DATA_DIR`."""
    builder = RotatingPlanes(source)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    parts = (sorted(builder.as_data_source(split=part), key=lambda example: example["index"]) for part in layouts.PARTS)
    return [
        Planes(*(np.stack([example[name] for example in part]) for name in ("speed", "snapshot"))) for part in parts
    ]
