"""Clocks for the benchmarks."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import psutil


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], Any], tries: int = 3) -> float:
    """After one call that compiles."""
    work()
    return min(seconds(work) for _ in range(tries))


def in_new_process(*arguments: str) -> tuple[float, float, str]:
    """The seconds, peak bytes and output of a new Python with these arguments."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, *arguments], stdout=output, stderr=errors)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        taken = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return taken, peak, output.read()
