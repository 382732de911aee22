"""What a user sees of a training run, and how they stop it."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from tensorboardX import SummaryWriter
from tqdm import tqdm

from turbjax.storage import PathLike
from turbjax.training.optimiser import Budget

STEPS_PER_POINT = 20


class Monitor:
    """A progress bar with the time left, and curves for TensorBoard in `workdir/curves`."""

    def __init__(self, workdir: PathLike, budget: Budget, steps: int, seconds: float) -> None:
        if steps:
            tqdm.write(f"Resuming {workdir} from step {steps}.")
        self._budget = budget
        self._recent: list[Mapping[str, float]] = []
        self._curves = SummaryWriter(str(Path(workdir) / "curves"), purge_step=steps + 1)
        layout = "training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        start = min(1, budget.spent(steps, seconds))
        self._bar = tqdm(total=1, initial=start, bar_format=layout, mininterval=2, smoothing=0.05)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        self._curves.close()

    def stepped(self, steps: int, seconds: float, figures: Mapping[str, float]) -> None:
        self._recent.append(figures)
        if len(self._recent) == STEPS_PER_POINT:
            means = {name: float(np.mean([step[name] for step in self._recent])) for name in figures}
            self._recent.clear()
            self._plot("train", steps, means)
            self._bar.set_postfix_str(f"step {steps}, loss {means['loss']:.4f}", refresh=False)
        self._bar.update(min(1, self._budget.spent(steps, seconds)) - self._bar.n)

    def validated(self, steps: int, figures: Mapping[str, float]) -> None:
        self._plot("validation", steps, figures)
        self._curves.flush()
        tqdm.write(f"step {steps}, validation: " + ", ".join(f"{name} {value:.4f}" for name, value in figures.items()))

    def _plot(self, part: str, steps: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._curves.add_scalar(f"{part}/{name}", value, steps)


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, and deliver them only once the block has saved its work."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
