"""The one training loop. A run is its settings and a workdir; starting it again resumes it."""

import dataclasses
import json
import time
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from turbjax import parallel, storage
from turbjax.errors import InputError
from turbjax.training import optimiser
from turbjax.training.monitor import Monitor, deferred_signals
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Tree

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 25
VALIDATIONS = 20

Loss: TypeAlias = Callable[[Tree, Key, Field], dict[str, jax.Array]]
"""From parameters, a key and one field to named figures. The one called "loss" is minimised."""


class Task(NamedTuple):
    """What to learn. `identity` is JSON that, with the data, tells this task from any other."""

    params: Tree
    loss: Loss
    validation_loss: Loss
    train: np.ndarray
    validation: np.ndarray
    identity: Mapping[str, Any]


class State(NamedTuple):
    params: Tree
    optimiser: Tree
    average: Tree
    """The moving average of the parameters, if one is kept."""


class Progress(NamedTuple):
    steps: int
    seconds: float
    validation: dict[str, float]


def optimise(
    task: Task, settings: Settings, budget: Budget, workdir: storage.PathLike, publish: Callable[[Tree, Progress], None]
) -> None:
    """Minimise the task's loss, and `publish` the parameters after each validation, of which the last is at the end."""
    with storage.exclusive(workdir):
        _claim(Path(workdir), task, settings, budget)
        checkpoints = storage.Checkpoints(Path(workdir) / "checkpoints")
        transform, params = optimiser.build(settings), task.params
        fresh = State(params, jax.jit(transform.init)(params), params if settings.average else {})
        stored: Tree = jax.device_get({"state": fresh, "steps": 0, "seconds": 0.0})
        stored = checkpoints.restore(stored) or stored
        state, steps, seconds = parallel.replicate(stored["state"]), int(stored["steps"]), float(stored["seconds"])
        advance, validate = _stepper(task.loss, transform, settings), _validator(task, settings)
        weights = np.cumsum(np.linspace(1, 1 + settings.recency, len(task.train)))

        def save() -> None:
            checkpoints.save(steps, {"state": parallel.unreplicate(state), "steps": steps, "seconds": seconds})

        def review() -> None:
            params = state.average or state.params
            figures = validate(params)
            monitor.validated(steps, figures)
            publish(parallel.unreplicate(params), Progress(steps, seconds, figures))

        with Monitor(workdir, budget, steps, seconds) as monitor, deferred_signals() as interrupted:
            saved_at, clock, reviewed = seconds, None, budget.spent(steps, seconds)
            while (spent := budget.spent(steps, seconds)) < 1 and not interrupted:
                draws = np.random.default_rng([settings.seed, steps]).uniform(0, weights[-1], settings.batch)
                batch = _batch(task.train[np.searchsorted(weights, draws)])
                state, figures = advance(state, batch, (steps, optimiser.rate(settings, steps, spent)))
                figures = parallel.unreplicate(figures)
                if not np.isfinite(list(figures.values())).all():
                    raise InputError(f"training diverged at step {steps}; lower the rate. {workdir} is left as it was")
                # The first step of a process is mostly compilation, which the budget does not pay for.
                now = time.monotonic()
                steps, seconds, clock = steps + 1, seconds + now - (clock or now), now
                monitor.stepped(steps, seconds, figures)
                if seconds - saved_at > CHECKPOINT_SECONDS:
                    save()
                    saved_at = seconds
                if spent - reviewed > 1 / VALIDATIONS and seconds > CHECKPOINT_SECONDS:
                    review()
                    reviewed = spent
            save()
            if not interrupted:
                review()


def _claim(workdir: Path, task: Task, settings: Settings, budget: Budget) -> None:
    """Record what this run is, or refuse a workdir that holds another."""
    data = zlib.crc32(np.ascontiguousarray(task.train).data)
    run = {**task.identity, **dataclasses.asdict(settings), **dataclasses.asdict(budget), "data": data}
    run, file = json.loads(json.dumps(run)), workdir / "training.json"
    if not file.exists():
        if any(workdir.glob("*.npz")):
            raise InputError(f"{workdir} already holds a model; train in another directory")
        storage.write_json(file, {"version": CHECKPOINT_VERSION, **run})
        return
    earlier = json.loads(file.read_text(encoding="utf-8"))
    storage.require_version(file, earlier.pop("version"), CHECKPOINT_VERSION)
    if changed := [key for key in earlier if not _agrees(earlier[key], run.get(key))]:
        raise InputError(f"{workdir} holds a run with other {', '.join(changed)}; train in another directory")


def _agrees(earlier: Any, now: Any) -> bool:
    """A setting that the earlier release lacked is no disagreement."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return all(_agrees(value, now.get(key)) for key, value in earlier.items())
    return earlier == now


def _batch(fields: np.ndarray) -> Tree:
    """Fields, their numbers and their weights in the mean, padded so that any number of devices shares them."""
    numbers = np.arange(len(fields) + -len(fields) % parallel.device_count())
    weights = (numbers < len(fields)) * np.float32(parallel.device_count() / len(fields))
    return parallel.split((fields[numbers % len(fields)], numbers, weights))


def _mean_figures(loss: Loss, params: Tree, key: Key, part: Tree) -> dict[str, jax.Array]:
    fields, numbers, weights = part
    figures = jax.vmap(lambda field, number: loss(params, jax.random.fold_in(key, number), field))(fields, numbers)
    return {name: values @ weights for name, values in figures.items()}


def _stepper(loss: Loss, transform: optax.GradientTransformation, settings: Settings) -> Callable[..., Tree]:
    def step(state: State, part: Tree, shared: Tree) -> tuple[State, dict[str, jax.Array]]:
        number, rate = shared

        def objective(params: Tree) -> tuple[jax.Array, dict[str, jax.Array]]:
            figures = _mean_figures(loss, params, jax.random.fold_in(jax.random.key(settings.seed), number), part)
            return figures["loss"], figures

        gradients, figures = parallel.mean_over_devices(jax.grad(objective, has_aux=True)(state.params))
        updates, moments = transform.update(gradients, state.optimiser, state.params)
        params = jax.tree.map(lambda value, update: value + rate * update, state.params, updates)
        memory = jnp.minimum(settings.average, number / (number + 9))
        average = state.average and optax.incremental_update(params, state.average, 1 - memory)
        return State(params, moments, average), {**figures, "gradient": optax.tree.norm(gradients)}

    return parallel.data_parallel(step)


def _validator(task: Task, settings: Settings) -> Callable[[Tree], dict[str, float]]:
    """The mean figures on fixed draws from the held-out fields."""

    @parallel.data_parallel
    def measure(params: Tree, part: Tree, number: jax.Array) -> dict[str, jax.Array]:
        return parallel.mean_over_devices(_mean_figures(task.validation_loss, params, jax.random.key(number), part))

    batches = -(-settings.validation_fields // settings.batch)
    chosen = np.random.default_rng(0).integers(len(task.validation), size=(batches, settings.batch))

    def validate(params: Tree) -> dict[str, float]:
        runs = [
            parallel.unreplicate(measure(params, _batch(task.validation[rows]), n)) for n, rows in enumerate(chosen)
        ]
        return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}

    return validate
