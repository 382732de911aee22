"""The one training loop. A run is its settings and a workdir; starting it again resumes it."""

import dataclasses
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from turbjax import hosts, parallel, storage
from turbjax.errors import InputError
from turbjax.training import optimiser
from turbjax.training.monitor import Monitor
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Tree

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 25
VALIDATIONS = 20
WATCH_STEPS, PATIENCE = 100, 6

Loss: TypeAlias = Callable[[Tree, Key, Field], dict[str, jax.Array]]
"""From parameters, a key and one field to named figures. The one called "loss" is minimised."""


class Examples(Protocol):
    """An array of fields, or anything that makes them on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, numbers: np.ndarray, /) -> np.ndarray: ...


class Task(NamedTuple):
    """What to learn.

    Attributes:
        identity: JSON that tells this task and its data from any other.
        watched: A validation figure. Only its best parameters are published, and training ends once it stalls.
        began: When preparation began, by `time.monotonic`, if that and compilation count against the minutes.
    """

    params: Tree
    loss: Loss
    validation_loss: Loss
    train: Examples
    validation: Examples
    identity: Mapping[str, Any]
    watched: str = ""
    began: float | None = None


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
    task: Task,
    settings: Settings,
    budget: Budget,
    workdir: storage.PathLike,
    publish: Callable[[Tree, Progress], None],
    verbose: bool = True,
) -> None:
    """Minimise the task's loss, and `publish` the parameters after each validation, of which the last is at the end."""
    with storage.exclusive(workdir):
        claim(workdir, task.identity, settings, budget)
        checkpoints = storage.Checkpoints(Path(workdir) / "checkpoints")
        transform, params = optimiser.build(settings), task.params
        fresh = State(params, jax.jit(transform.init)(params), params if settings.average else {})
        watch = {"best": np.inf, "stalls": 0} if task.watched else {}
        stored: Tree = jax.device_get({"state": fresh, "steps": 0, "seconds": 0.0, **watch})
        stored = checkpoints.restore(stored)
        watch = {name: np.asarray(stored[name]).item() for name in watch}
        state, steps, seconds = parallel.replicate(stored["state"]), int(stored["steps"]), float(stored["seconds"])
        advance, validate = _stepper(task.loss, transform, settings), _validator(task, settings)
        weights = np.cumsum(np.linspace(1, 1 + settings.recency, len(task.train)))

        def save() -> None:
            checkpoints.save(steps, {"state": parallel.unreplicate(state), "steps": steps, "seconds": seconds, **watch})

        def review() -> None:
            params = state.average or state.params
            figures = validate(params)
            monitor.validated(steps, figures)
            if task.watched and figures[task.watched] >= watch["best"]:
                watch["stalls"] += 1
                return
            publish(parallel.unreplicate(params), Progress(steps, seconds, figures))
            if task.watched:
                watch.update(best=figures[task.watched], stalls=0)

        def is_due(spent_since: float) -> bool:
            """What decides the result goes by steps, so that it does not depend on the machine's speed."""
            if task.watched:
                return steps % WATCH_STEPS == 0
            return spent_since > 1 / VALIDATIONS and seconds > CHECKPOINT_SECONDS

        with Monitor(workdir, budget, steps, seconds, verbose) as monitor, storage.deferred_signals() as signals:
            saved_at, clock, reviewed, interrupted = seconds, None, budget.spent(steps, seconds), False
            while (spent := budget.spent(steps, seconds)) < 1 and watch.get("stalls", 0) < PATIENCE and not interrupted:
                draws = np.random.default_rng([settings.seed, steps]).uniform(0, weights[-1], settings.batch)
                batch = _batch(task.train[np.searchsorted(weights, draws)])
                state, figures = advance(state, batch, (steps, optimiser.rate(settings, steps, spent)))
                figures = parallel.unreplicate(figures)
                if not np.isfinite(list(figures.values())).all():
                    raise InputError(f"training diverged at step {steps}; lower the rate. The last checkpoint is kept")
                # The first step of a process is mostly compilation, which the budget does not pay for.
                now = time.monotonic()
                if task.began and not steps:
                    seconds = min(now - task.began, 30 * budget.minutes)  # At least half is left to learn in.
                steps, seconds, clock = steps + 1, seconds + now - (clock or now), now
                monitor.stepped(steps, seconds, figures)
                # Hosts must take the same decisions, whatever their own clocks and signals say.
                seconds, interrupted = hosts.joined(np.array([[seconds, len(signals)]])).max(0).tolist()
                if is_due(spent - reviewed) and budget.spent(steps, seconds) < 1:
                    review()
                    reviewed = spent
                if seconds - saved_at > CHECKPOINT_SECONDS:
                    save()
                    saved_at = seconds
            save()
            if not interrupted:
                review()
            hosts.wait()
        if interrupted:
            raise KeyboardInterrupt


def claim(workdir: storage.PathLike, identity: Mapping[str, Any], settings: Settings, budget: Budget) -> None:
    """Record what this run is, or refuse a workdir that holds another's work."""
    run = {**identity, **dataclasses.asdict(settings), **dataclasses.asdict(budget)}
    run, file = json.loads(json.dumps(run)), Path(workdir) / "training.json"
    has_model = (file.parent / "model.npz").exists()
    if has_model and not file.exists():
        raise InputError(f"{workdir} already holds a model; train in another directory")
    if not file.exists() or not (has_model or any(file.parent.glob("checkpoints/*"))):
        storage.write_json(file, {"version": CHECKPOINT_VERSION, **run})
        return
    earlier = json.loads(file.read_text(encoding="utf-8"))
    storage.require_version(file, earlier.pop("version"), CHECKPOINT_VERSION)
    if changed := storage.disagreements(earlier, run):
        raise InputError(f"{workdir} holds a run with other {', '.join(changed)}; train in another directory")


def _batch(fields: np.ndarray) -> Tree:
    """Fields, their numbers and their weights in the mean, padded so that any number of devices shares them."""
    devices = parallel.device_count() * hosts.count()
    numbers = hosts.own_part(np.arange(len(fields) + -len(fields) % devices))
    weights = (numbers < len(fields)) * np.float32(devices / len(fields))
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
