"""What a user sees of a training run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from tensorboardX import SummaryWriter
from tqdm import tqdm

from turbjax import hosts
from turbjax.storage import PathLike
from turbjax.training.optimiser import Budget

STEPS_PER_POINT = 20


class Monitor:
    """A progress bar with the time left, and curves for TensorBoard in `workdir/curves`."""

    def __init__(self, workdir: PathLike, budget: Budget, steps: int, seconds: float, verbose: bool = True) -> None:
        if steps:
            tqdm.write(f"Resuming {workdir} from step {steps}.")
        self._budget, self._verbose = budget, verbose
        self._recent: list[Mapping[str, float]] = []
        self._curves = SummaryWriter(
            str(Path(workdir) / "curves"), purge_step=steps + 1, write_to_disk=hosts.is_first()
        )
        layout = "training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        start = min(1, budget.spent(steps, seconds))
        self._bar = tqdm(
            total=1,
            initial=start,
            bar_format=layout,
            mininterval=2,
            smoothing=0.05,
            disable=False if verbose and hosts.is_first() else None,
        )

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
        # Numbered figures are those of single components, and go only into the curves.
        shown = (f"{name} {value:.4f}" for name, value in figures.items() if not name[-1].isdigit())
        if self._verbose:
            tqdm.write(f"step {steps}, validation: " + ", ".join(shown))

    def _plot(self, part: str, steps: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._curves.add_scalar(f"{part}/{name}", value, steps)
