"""The one training loop. A run is its settings and a workdir; starting it again resumes it."""

import contextlib
import dataclasses
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from turbjax import hosts, parallel, storage
from turbjax.errors import InputError
from turbjax.model import FILE_NAME
from turbjax.training import optimiser
from turbjax.training.monitor import Monitor
from turbjax.training.optimiser import Budget, Settings
from turbjax.training.steps import Examples, Loss, State, stepper, validator
from turbjax.types import Tree

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 25
VALIDATIONS = 20
WATCH_STEPS, PATIENCE = 100, 6


class Task(NamedTuple):
    """What to learn.

    Attributes:
        watched: A validation figure. Only its best parameters are published, and training ends once it stalls.
        began: When preparation began, by `time.monotonic`, if that and compilation count against the minutes.
    """

    params: Tree
    loss: Loss
    validation_loss: Loss
    train: Examples
    validation: Examples
    watched: str = ""
    began: float | None = None


class Progress(NamedTuple):
    steps: int
    seconds: float
    validation: dict[str, float]


Publish: TypeAlias = Callable[[Tree, Progress], None]


@contextlib.contextmanager
def claimed(
    workdir: storage.PathLike, identity: Mapping[str, Any], settings: Settings, budget: Budget
) -> Iterator[None]:
    """Hold `workdir`, unless it has another run's work. `identity` is JSON that tells this task from any other."""
    run = json.loads(json.dumps({**identity, **dataclasses.asdict(settings), **dataclasses.asdict(budget)}))
    file = Path(workdir) / "training.json"
    with storage.exclusive(workdir):
        has_model = (file.parent / FILE_NAME).exists()
        if has_model and not file.exists():
            raise InputError(f"{workdir} already holds a model; train in another directory")
        if file.exists() and (has_model or any(file.parent.glob("checkpoints/*"))):
            earlier = json.loads(file.read_text(encoding="utf-8"))
            storage.require_version(file, earlier.pop("version"), CHECKPOINT_VERSION)
            if changed := storage.disagreements(earlier, run):
                raise InputError(f"{workdir} holds a run with other {', '.join(changed)}; train in another directory")
        else:
            storage.write_json(file, {"version": CHECKPOINT_VERSION, **run})
        yield


class _Run:
    """Where training stands: at first, where the latest checkpoint left it."""

    def __init__(self, task: Task, settings: Settings, budget: Budget, workdir: storage.PathLike) -> None:
        self._task, self._settings, self._budget = task, settings, budget
        self._checkpoints = storage.Checkpoints(Path(workdir) / "checkpoints")
        transform = optimiser.build(settings)
        self._step = stepper(task.loss, task.train, transform, settings)
        self._validate = validator(task.validation_loss, task.validation, settings)

        fresh = State(task.params, jax.jit(transform.init)(task.params), task.params if settings.average else {})
        watch = {"best": np.inf, "stalls": 0} if task.watched else {}
        stored = self._checkpoints.restore(jax.device_get({"state": fresh, "steps": 0, "seconds": 0.0, **watch}))
        self._state = parallel.replicate(stored["state"])
        self._watch = {name: np.asarray(stored[name]).item() for name in watch}
        self.steps, self.seconds = int(stored["steps"]), float(stored["seconds"])
        self._saved_at, self._reviewed_at = self.seconds, self.spent
        self._clock: float | None = None

    @property
    def spent(self) -> float:
        return self._budget.spent(self.steps, self.seconds)

    @property
    def is_over(self) -> bool:
        return self.spent >= 1 or self._watch.get("stalls", 0) >= PATIENCE

    @property
    def wants_review(self) -> bool:
        """What decides the result goes by steps, so that it does not depend on the machine's speed."""
        if self._task.watched:
            return self.steps % WATCH_STEPS == 0
        return self.spent - self._reviewed_at > 1 / VALIDATIONS and self.seconds > CHECKPOINT_SECONDS

    @property
    def wants_saving(self) -> bool:
        return self.seconds - self._saved_at > CHECKPOINT_SECONDS

    def advance(self) -> dict[str, float]:
        rate = optimiser.rate(self._settings, self.steps, self.spent)
        self._state, figures = self._step(self._state, self.steps, rate)
        if not np.isfinite(list(figures.values())).all():
            raise InputError(f"training diverged at step {self.steps}; lower the rate. The last checkpoint is kept")
        # The first step of a process is mostly compilation, which the budget does not pay for.
        now = time.monotonic()
        self.seconds += now - (self._clock or now)
        if self._task.began and not self.steps:
            self.seconds = min(now - self._task.began, 30 * self._budget.minutes)  # Half is left to learn in.
        self.steps, self._clock = self.steps + 1, now
        return figures

    def review(self, publish: Publish) -> dict[str, float]:
        params, watched = self._state.average or self._state.params, self._task.watched
        figures, self._reviewed_at = self._validate(params), self.spent
        if watched and figures[watched] >= self._watch["best"]:
            self._watch["stalls"] += 1
            return figures
        publish(parallel.unreplicate(params), Progress(self.steps, self.seconds, figures))
        if watched:
            self._watch.update(best=figures[watched], stalls=0)
        return figures

    def save(self) -> None:
        counts = {"steps": self.steps, "seconds": self.seconds}
        self._checkpoints.save(self.steps, {"state": parallel.unreplicate(self._state), **counts, **self._watch})
        self._saved_at = self.seconds


def optimise(
    task: Task, settings: Settings, budget: Budget, workdir: storage.PathLike, publish: Publish, verbose: bool = True
) -> None:
    """Minimise the task's loss in a `claimed` workdir, and `publish` the parameters after each validation."""
    run, interrupted = _Run(task, settings, budget, workdir), False
    with Monitor(workdir, budget, run.steps, run.seconds, verbose) as monitor, storage.deferred_signals() as signals:
        while not run.is_over and not interrupted:
            figures = run.advance()
            monitor.stepped(run.steps, run.seconds, figures)
            # Hosts must take the same decisions, whatever their own clocks and signals say.
            run.seconds, interrupted = hosts.joined(np.array([[run.seconds, len(signals)]])).max(0).tolist()
            if run.wants_review and run.spent < 1:
                monitor.validated(run.steps, run.review(publish))
            if run.wants_saving:
                run.save()
        run.save()
        if not interrupted:
            monitor.validated(run.steps, run.review(publish))
        hosts.wait()
    if interrupted:
        raise KeyboardInterrupt
