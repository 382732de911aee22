"""SIGKILL each long command at random moments, and check that it still ends as an undisturbed run does.

python -m benchmarks.kills [train|simulate|sweep ...]
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from benchmarks import samples
from turbjax import storage

KILLS = 20
# Saving every half second puts many of the kills inside a save, and lets short lives make progress.
HURRIED = """
import runpy, sys
import {module} as hurried
hurried.{constant} = 0.5
del sys.argv[0]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
"""


def _arrays(file: Path, kind: str) -> dict[str, np.ndarray]:
    return storage.read_archive(file, kind, 1)[1]


def train(out: Path) -> tuple[list[Any], Callable[[], Any]]:
    words = ["turbjax", "train", samples.cloudy(out.parent, 32), "-o", out, "--steps=700"]
    return ["turbjax.training.loop", "CHECKPOINT_SECONDS", *words], lambda: _arrays(out / "model.npz", "model")


def simulate(out: Path) -> tuple[list[Any], Callable[[], Any]]:
    words = ["turbjax", "simulate", "--grid=32", "--snapshots=300", "--interval=0.3", "-o", out / "flow.nc"]
    job = ["turbjax.dns.run", "CHECKPOINT_SECONDS", *words]
    return job, lambda: xarray.load_dataset(out / "flow.nc").to_dict("array")


def sweep(out: Path) -> tuple[list[Any], Callable[[], Any]]:
    words = [
        "experiments.sweep",
        "--methods=estimate,kriging,shuffled",
        "--gaps=24,40",
        "--fields=3072",
        f"--workdir={out}",
    ]
    return ["turbjax.evaluation", "PROGRESS_SECONDS", *words], lambda: {
        cell.name: _arrays(cell / "result.npz", "result") for cell in (out / "cells").iterdir()
    }


def _start(job: list[Any], log: Path) -> subprocess.Popen:
    with log.open("w") as output:
        command = [sys.executable, "-u", "-c", HURRIED.format(module=job[0], constant=job[1]), *map(str, job[2:])]
        return subprocess.Popen(command, stdout=output, stderr=output)


def _saves(out: Path) -> tuple[list[str], list[int]]:
    """It changes when a run saves: orbax names a folder after the step, and archives change their folder's time."""
    folders = [out / "flow.nc.state", *out.glob("cells/*")]
    times = [folder.stat().st_mtime_ns for folder in folders if folder.exists()]
    return sorted(step.name for step in out.glob("checkpoints/*[0-9]")), times


def check(make: Callable[[Path], tuple[list[Any], Callable[[], Any]]], folder: Path) -> None:
    (whole, expected), (job, result), log = make(folder / "whole"), make(folder / "killed"), folder / "log"
    if _start(whole, log).wait():
        sys.exit(log.read_text())
    kills = resumed = 0
    while True:
        before, process = _saves(folder / "killed"), _start(job, log)
        if kills < KILLS:
            # One life in four ends while it starts, and the others soon after they have begun to save.
            while kills % 4 and process.poll() is None and _saves(folder / "killed") == before:
                time.sleep(0.05)
            time.sleep(random.uniform(0, 1.2 if kills % 4 else 6))
            process.kill()
        code = process.wait()
        resumed += any(word in log.read_text() for word in ("Resuming", "kept"))
        if code == 0:
            break
        if code > 0:
            sys.exit(log.read_text())
        kills += 1
    np.testing.assert_equal(result(), expected())
    print(
        f"{make.__name__}: killed {kills} times, said {resumed} times where it resumed, and ended bit for bit.",
        flush=True,
    )


def main() -> None:
    jobs = {job.__name__: job for job in (simulate, sweep, train)}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder:
            check(jobs[name], Path(folder))


if __name__ == "__main__":
    main()
