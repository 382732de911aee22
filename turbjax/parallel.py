"""All that knows about devices."""

import collections
import concurrent.futures
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import hosts
from turbjax.types import Tree

_AXIS = "devices"
CACHE_BYTES = 300_000_000


def one_device_per_core() -> None:
    """Split the CPU into devices, which keeps its cores far busier in training than XLA's threads do.

    It changes JAX for the whole process, so only programs call it, before they compute anything.
    """
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        jax.config.update("jax_num_cpu_devices", min(_cores(), 8))


def keep_compiled_code() -> None:
    """Let later processes reuse what this one compiles, unless JAX was told of another place, or not to."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        jax.config.update("jax_compilation_cache_dir", str(home / "turbjax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def device_count() -> int:
    return jax.local_device_count()


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def training_dtype() -> Any:
    """The precision of a network's layers in training. CPUs are slower in bfloat16."""
    return jnp.float32 if on_cpu() else jnp.bfloat16


def default_chunk() -> int:
    """How many fields a device takes at once: enough to fill a GPU, or few enough for a CPU's cache."""
    return 8 if on_cpu() else 512


def split(batch: Tree) -> Tree:
    """Give each of this host's devices an equal part of the leading axis."""
    return jax.tree.map(lambda leaf: leaf.reshape(device_count(), -1, *leaf.shape[1:]), batch)


@functools.cache
def _copier() -> Callable[[np.ndarray, Tree], Tree]:
    return jax.pmap(lambda _, tree: tree, _AXIS, in_axes=(0, None), devices=jax.local_devices())


def replicate(tree: Tree) -> Tree:
    return _copier()(np.arange(device_count()), tree)


def unreplicate(tree: Tree) -> Tree:
    """One device's copy, on the host."""
    return jax.tree.map(lambda leaf: np.array(leaf)[0], tree)


def mean_over_devices(tree: Tree) -> Tree:
    """For use inside a function given to `data_parallel`."""
    return jax.lax.pmean(tree, _AXIS)


def data_parallel(step: Callable[..., Tree]) -> Callable[..., Tree]:
    """Compile `step(state, part, shared)` for a replicated state, a `split` batch, and values common to all."""
    return jax.pmap(step, _AXIS, in_axes=(0, 0, None), devices=None if hosts.count() > 1 else jax.local_devices())


def side_by_side(work: Callable[..., Tree], count: int) -> Callable[..., Tree]:
    """Compile `work(*own, shared)` for `count` independent jobs, on as many devices as can have equal parts."""
    devices = max(number for number in range(1, device_count() + 1) if count % number == 0)
    each = jax.vmap(lambda own, shared: work(*own, shared), (0, None))
    if devices == 1:
        return jax.jit(lambda *arguments: each(arguments[:-1], arguments[-1]))
    spread = jax.pmap(each, in_axes=(0, None), devices=jax.local_devices()[:devices])

    def run(*arguments: Tree) -> Tree:
        own = jax.tree.map(lambda leaf: np.reshape(np.asarray(leaf), (devices, -1, *leaf.shape[1:])), arguments[:-1])
        return jax.tree.map(lambda leaf: np.asarray(leaf).reshape(count, *leaf.shape[2:]), spread(own, arguments[-1]))

    return run


@functools.lru_cache(maxsize=32)
def _compiled(function: Callable[[Tree, Tree], Tree]) -> Callable[[Tree, Tree], Tree]:
    return jax.pmap(jax.vmap(function, in_axes=(None, 0)), _AXIS, devices=jax.local_devices())


def map_chunks(
    function: Callable[[Tree, Tree], jax.Array],
    shared: Tree,
    take: Callable[[np.ndarray], Tree],
    count: int,
    chunk: int,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the numbers of `count` items and `function(shared, item)` for them, `chunk` items a device at a time.

    `take` gives the items for an array of numbers. The last chunk is padded, so that all have one compiled shape.
    """
    if not count:
        return
    run, shared, size = _compiled(function), replicate(shared), chunk * device_count()

    together = size * hosts.count()
    rounds = [np.arange(first, first + together) for first in range(0, count, together)]
    parts = (split(take(hosts.own_part(np.minimum(numbers, count - 1)))) for numbers in rounds)
    # XLA's own threads gain next to nothing on small networks, but chunks run side by side do. On a GPU, a second
    # chunk keeps the device at work while the host stores the first.
    workers = max(2, _cores() // device_count()) if on_cpu() else 2
    finished = on_threads(lambda part: np.asarray(run(shared, part)), parts, workers)
    for numbers, results in zip(rounds, finished, strict=True):
        real = numbers[numbers < count]
        yield real, hosts.joined(results.reshape(size, *results.shape[2:]))[: len(real)]


def gather_chunks(
    function: Callable[[Tree, Tree], jax.Array],
    shared: Tree,
    take: Callable[[np.ndarray], Tree],
    count: int,
    chunk: int,
) -> np.ndarray:
    """All the results of `map_chunks`, as one array."""
    return np.concatenate([results for _, results in map_chunks(function, shared, take, count, chunk)])


def rows_of(arrays: Tree) -> Callable[[np.ndarray], Tree]:
    return lambda numbers: jax.tree.map(lambda leaf: leaf[numbers], arrays)


def on_threads(work: Callable[[Any], Any], items: Iterable[Any], workers: int = 0) -> Iterator[Any]:
    """`map` on all cores, for work that is done outside Python. Few results wait in memory."""
    workers = workers or _cores()
    with concurrent.futures.ThreadPoolExecutor(workers) as pool:
        running: collections.deque = collections.deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
