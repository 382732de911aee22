"""One method at one gap: running it, and its files."""

import dataclasses
import hashlib
import inspect
import json
import math
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

import turbjax
from turbjax import hosts, masks, methods, storage
from turbjax.data import layouts, sets
from turbjax.data.planes import DataSet, shifted
from turbjax.errors import InputError, require_count
from turbjax.evaluation import Evaluation
from turbjax.methods.catalogue import source
from turbjax.methods.sampling import require_shape
from turbjax.model import locate
from turbjax.suitability import require_suitable

RESULT_VERSION = 1


def for_gap(name: str, config: ConfigDict) -> str:
    """A model's name with `{gap}` filled in. Doing it late keeps `--config.gap` from leaving it stale."""
    return name.replace("{gap}", str(config.gap))


def evaluate(config: ConfigDict, data: DataSet, progress: Path | None = None) -> Evaluation:
    if config.data.part not in ("test", "validation"):
        raise InputError(f"config.data.part must be test or validation, not {config.data.part!r}")
    data = data._replace(test=getattr(data, config.data.part))
    gap = masks.square(config.gap, data.test.fields.shape[1:3])
    model = turbjax.load(for_gap(config.model, config)) if config.model else None
    if model is not None:
        if model.base:
            raise InputError(
                f"{config.model} was trained on gappy data; the experiments need a model of periodic planes"
            )
        some = turbjax.Observation(shifted(data.test, np.arange(64), 0).fields, gap)
        require_shape(model, some.values)
        if config.check:
            require_suitable(model, some)
    job = methods.Job(gap, require_count(config.members, "members"), model)
    key, fit = jax.random.key(require_count(config.seed, "seed", 0)), methods.find(config.method)
    try:
        inspect.signature(fit).bind(key, data, job, **config.options)
    except TypeError as error:
        raise InputError(f"config.options do not suit {config.method}: {error}") from error
    return turbjax.evaluate(fit(key, data, job, **config.options), data.test, gap, config.fields, config.seed, progress)


def fingerprint(config: ConfigDict) -> str:
    """It changes when the config, the model, the data or a user's own method does."""
    settings = {key: value for key, value in config.to_dict().items() if key != "train"}
    files = layouts.fingerprint(Path(config.data.path).expanduser()) if config.data.path else None
    digest = hashlib.sha256(json.dumps([settings, files, source(config.method)], sort_keys=True, default=repr).encode())
    if config.model:
        digest.update(locate(for_gap(config.model, config)).read_bytes())
    if not config.data.path:
        digest.update(sets.SAMPLE.read_bytes())
    return digest.hexdigest()


def _facts(evaluation: Evaluation) -> dict[str, Any]:
    return {
        field.name: getattr(evaluation, field.name)
        for field in dataclasses.fields(evaluation)
        if field.name != "curves"
    }


def _strict(content: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(content, dict):
        return {key: _strict(value) for key, value in content.items()}
    return None if isinstance(content, float) and not math.isfinite(content) else content


def write(workdir: Path, config: ConfigDict, evaluation: Evaluation, stamp: str, **baselines: Evaluation) -> None:
    """`result.npz` goes last, and marks the cell as finished. `stamp` is its fingerprint from before it ran."""
    summary = {"version": RESULT_VERSION, "method": config.name, "gap": config.gap, **_facts(evaluation)}
    summary["baselines"] = {name: _facts(baseline) for name, baseline in baselines.items()}
    storage.write_json(workdir / "metrics.json", _strict(summary))
    storage.write_json(workdir / "config.json", _strict(json.loads(config.to_json_best_effort())))
    facts = {"fingerprint": stamp, **_facts(evaluation)}
    storage.write_archive(workdir / "result.npz", "result", RESULT_VERSION, facts, evaluation.curves)
    for file in workdir.glob("progress-*.npz") if hosts.is_first() else ():
        file.unlink()


def progress_file(workdir: Path, stamp: str) -> Path:
    return workdir / f"progress-{stamp[:16]}.npz"


def finished(workdir: Path, stamp: str) -> Evaluation | None:
    """The result in `workdir`, if it has this fingerprint."""
    if not (workdir / "result.npz").exists():
        return None
    facts, curves = storage.read_archive(workdir / "result.npz", "result", RESULT_VERSION)
    return None if facts.pop("fingerprint") != stamp else Evaluation(**facts, curves=curves)


def folder(config: ConfigDict) -> str:
    return re.sub(r"[^\w.-]", "_", f"{config.name}-{config.gap}")
