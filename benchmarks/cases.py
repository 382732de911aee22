"""What `benchmarks.speed` times in a process of its own. Each case prints its findings as JSON."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import turbjax
from benchmarks.timing import best_seconds, seconds


def fill(file: str, options: dict[str, Any], again: bool) -> dict[str, float]:
    fields = np.load(file)
    return {name: seconds(lambda: turbjax.fill(fields, **options)) for name in ("first", "warm")[: 1 + again]}


def train(file: str, workdir: str, steps: int) -> dict[str, float]:
    turbjax.train(np.load(file), workdir, steps=steps)
    return {}


def scores(count: int) -> dict[str, float]:
    """With a method that costs next to nothing, so that the time and memory are those of scoring."""
    noise = np.random.default_rng(0).normal(2.7, 1.4, (8, 1, 64, 64, 1)).astype(np.float32)

    def reconstruct(key: Any, observation: turbjax.Observation) -> np.ndarray:
        return np.where(observation.gap[..., None], noise, observation.values)

    planes, found = turbjax.open_data().test, []
    return {"first": seconds(lambda: found.append(turbjax.evaluate(reconstruct, planes, 40, count))) - found[0].seconds}


def read(folder: str, pattern: str) -> dict[str, float]:
    files = list(Path(folder).glob(pattern))
    turbjax.read(files[0])
    return {"first": seconds(lambda: turbjax.read(files))}


def flops() -> dict[str, float]:
    """Those of one of eight members as XLA counts them, and the rate of a large matrix product."""
    import jax

    model = turbjax.load()
    observation = turbjax.Observation(np.zeros((1, 64, 64, 1), np.float32), turbjax.masks.square(40)).take(0)

    def count(work: Callable[..., Any], *arguments: Any) -> float:
        costs: Any = jax.jit(work).lower(*arguments).cost_analysis()
        return costs["flops"]

    step = count(lambda m, x: m.denoiser()(x, turbjax.diffusion.level_at(0.0)), model, observation.values)
    member = len(model.shortcut["filters"]) * step + count(lambda m, o: m.context(o), model, observation) / 8
    matrix = np.ones((3000, 3000), np.float32)
    return {"member": member, "machine": 2 * len(matrix) ** 3 / best_seconds(lambda: matrix @ matrix)}


if __name__ == "__main__":
    case: Any = {each.__name__: each for each in (fill, train, scores, read, flops)}[sys.argv[1]]
    print(json.dumps(case(*json.loads(sys.argv[2]))))
