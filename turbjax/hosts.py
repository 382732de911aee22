"""One job on several machines. Every process computes the same, shares the heavy work, and only the first writes."""

import os
import sys
import traceback
import zlib
from typing import Any

import numpy as np

from turbjax.errors import InputError

HEARTBEAT_SECONDS = 30
_place = {"count": 1, "number": 0}


def count() -> int:
    return _place["count"]


def is_first() -> bool:
    return _place["number"] == 0


def join() -> None:
    """Work with the other tasks of a Slurm step, or those that JAX_COORDINATOR_ADDRESS names, if there are any.

    Programs call it before they compute anything. All must have been given the same command.
    """
    import jax  # Reading files needs this module, and not JAX.

    named = [os.environ.get(f"JAX_{name}") for name in ("COORDINATOR_ADDRESS", "NUM_PROCESSES", "PROCESS_ID")]
    in_slurm = "SLURM_STEP_NODELIST" in os.environ and int(os.environ.get("SLURM_NTASKS", 1)) > 1
    if count() > 1 or not (named[0] or in_slurm):
        return
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    processes, number = (int(value) if value else None for value in named[1:])
    jax.distributed.initialize(named[0], processes, number, heartbeat_timeout_seconds=HEARTBEAT_SECONDS)
    _place.update(count=jax.process_count(), number=jax.process_index())
    sys.excepthook = lambda _, error, __: fail("".join(traceback.format_exception(error)))
    if len(set(joined(np.array([zlib.crc32(repr(sys.argv[1:]).encode())], np.uint32)))) > 1:
        raise InputError("the processes of this job were given different commands; start them as separate jobs")
    if not is_first():
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115


def own_part(array: np.ndarray) -> np.ndarray:
    return np.split(array, count())[_place["number"]]


def joined(part: np.ndarray) -> np.ndarray:
    """Every process's part, one after another. It waits for them all."""
    if count() == 1:
        return part
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(part, tiled=True))


def of_first(tree: Any) -> Any:
    """The first process's arrays."""
    if count() == 1:
        return tree
    from jax.experimental import multihost_utils

    return multihost_utils.broadcast_one_to_all(tree)


def wait() -> None:
    joined(np.zeros(1, np.float32))


def fail(message: str) -> None:
    """End this process with an error. A usual exit would wait for the others, which may be waiting for it."""
    if count() == 1:
        sys.exit(message)
    print(message, file=sys.stderr, flush=True)
    os._exit(1)
