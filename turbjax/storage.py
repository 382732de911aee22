"""All that knows about files surviving a crash: atomic writes, locks, array archives and checkpoints."""

import contextlib
import json
import os
import re
import signal
import threading
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np

from turbjax import hosts
from turbjax.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only once it is whole, and only on the first of several hosts."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if hosts.is_first():
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def in_numeric_order(files: Iterable[Path]) -> list[Path]:
    """Sorted so that 10 follows 9."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(file).casefold()))


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


@contextlib.contextmanager
def exclusive(directory: PathLike) -> Iterator[None]:
    """Refuse a second run in `directory`. The lock dies with its process."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    if not hosts.is_first():
        yield
        return
    try:
        held = filelock.FileLock(Path(directory) / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{directory} is in use by another run") from None
    with held:
        yield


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


def disagreements(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The stored settings that differ from those asked for. One that an earlier release lacked cannot."""
    changed = []
    for name, value in earlier.items():
        if isinstance(value, dict) and isinstance(now.get(name), dict):
            changed += [f"{name}.{inner}" for inner in disagreements(value, now[name])]
        elif value != now.get(name):
            changed.append(name)
    return changed


def write_archive(
    path: PathLike, kind: str, version: int, facts: Mapping[str, Any], arrays: Mapping[str, Any], compress: bool = True
) -> None:
    """Write arrays and JSON `facts` to one `.npz` file, marked as this `kind` and `version`."""
    header = json.dumps({"kind": kind, "version": version, **facts})
    with atomic(path) as scratch:
        (np.savez_compressed if compress else np.savez)(scratch, header=header, **arrays)


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The facts and arrays of `write_archive`, if the file is of this `kind` and no later than `version`."""
    try:
        with Path(path).open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        facts = json.loads(str(arrays.pop("header")))
        found_kind, found_version = facts.pop("kind"), int(facts.pop("version"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is no turbjax {kind}: {error}") from error
    if found_kind != kind:
        raise InputError(f"{path} is a {found_kind}, not a {kind}")
    require_version(path, found_version, version)
    return facts, arrays


def require_version(path: PathLike, found: int, known: int) -> None:
    if found > known:
        raise InputError(f"{path} has format version {found}, and this turbjax reads up to {known}: upgrade turbjax")


class Checkpoints:
    """The two latest states of a training run, as host arrays, so that any number of devices can resume them."""

    def __init__(self, directory: PathLike) -> None:
        import orbax.checkpoint as ocp  # Slow to import, and filling gaps never needs it.

        self._args = ocp.args
        self._manager = None
        if hosts.is_first():
            Path(directory).mkdir(exist_ok=True)
            alone = ocp.options.MultiprocessingOptions(active_processes={0} if hosts.count() > 1 else None)
            options = ocp.CheckpointManagerOptions(
                max_to_keep=2,
                enable_async_checkpointing=False,
                cleanup_tmp_directories=True,
                create=False,
                multiprocessing_options=alone,
            )
            handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
            self._manager = ocp.CheckpointManager(Path(directory).absolute(), options=options, item_handlers=handler)

    def save(self, step: int, state: Any) -> None:
        if self._manager:
            self._manager.save(step, args=self._args.StandardSave(state))

    def restore(self, like: Any) -> Any:
        """The latest state, shaped as `like`, or `like` itself if there is none."""
        step = self._manager.latest_step() if self._manager else None
        if self._manager and step is not None:
            like = self._manager.restore(step, args=self._args.StandardRestore(like))
        return hosts.of_first(like)
