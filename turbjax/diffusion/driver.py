"""The one scan, and the one way to run it on many fields."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import parallel
from turbjax.diffusion.forward import noise
from turbjax.diffusion.kernels import Kernel, State
from turbjax.diffusion.schedules import Level, Schedule, moves
from turbjax.errors import InputError, require_count
from turbjax.types import Field, Key, Observation, Tree

Sampler: TypeAlias = Callable[[Key, Any, Observation], Field]
"""`(key, model, observation)` to one field. Equal samplers share their compiled code, so it must be hashable."""


def trajectory(key: Key, kernel: Kernel, levels: Schedule, shape: tuple[int, ...], mean: Any = 0.0) -> jax.Array:
    """The field after every move of `sample`."""
    return _scan(key, kernel, levels, jnp.broadcast_to(mean, shape), lambda x: x)[1]


def sample(key: Key, kernel: Kernel, levels: Schedule, shape: tuple[int, ...], mean: Any = 0.0) -> Field:
    """Draw noise about `mean` at the first level, and take it through all the others."""
    return _scan(key, kernel, levels, jnp.broadcast_to(mean, shape), lambda _: None)[0].x


def _scan(key: Key, kernel: Kernel, levels: Schedule, mean: Field, keep: Callable[[Field], Any]) -> tuple[State, Any]:
    def move(state: State, inputs: tuple[Key, Level, Level]) -> tuple[State, Any]:
        state = kernel.step(inputs[0], state, *inputs[1:])
        return state, keep(state.x)

    keys = jax.random.split(key, len(levels.alpha))
    start = kernel.init(noise(keys[0], mean, Level(levels.alpha[0], levels.sigma[0])))
    return jax.lax.scan(move, start, (keys[1:], *moves(levels)))


@functools.lru_cache(maxsize=32)
def _for_members(sampler: Sampler) -> Callable[[Tree, Tree], jax.Array]:
    def run(shared: Tree, item: Tree) -> jax.Array:
        (key, model), (observation, members) = shared, item
        key = jax.random.fold_in(key, observation.index)
        # Only the key is mapped, so what depends on the measurements alone is computed once for all members.
        fields = jax.vmap(lambda member: sampler(jax.random.fold_in(key, member), model, observation))(members)
        if fields.shape[1:] != observation.values.shape:
            raise InputError(f"the sampler gave shape {fields.shape[1:]} for a field of {observation.values.shape}")
        return fields

    return run


def draw(
    key: Key, sampler: Sampler, model: Tree, observation: Observation, members: int = 1, chunk: int | None = None
) -> np.ndarray:
    """Run `sampler`, compiled and on all devices, for each member of each field: `(member, n, y, x, component)`.

    A device works on at most `chunk` members at once. A member's noise depends on the key, the field's index and the
    member's number alone. Fields without a gap are returned as they are.
    """
    members = require_count(members, "the number of members")
    chunk = parallel.default_chunk() if chunk is None else require_count(chunk, "chunk")
    groups = -(-members // chunk)
    group_size = -(-members // groups)
    gappy = np.flatnonzero(observation.gap.any((1, 2)))
    result = np.repeat(observation.values[None].astype(np.float32, copy=False), members, axis=0)

    def locate(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return gappy[numbers // groups], (numbers % groups)[:, None] * group_size + np.arange(group_size)

    def take(numbers: np.ndarray) -> Tree:
        fields, group = locate(numbers)
        return observation.take(fields), group

    chunks = parallel.map_chunks(_for_members(sampler), (key, model), take, len(gappy) * groups, chunk // group_size)
    for numbers, drawn in chunks:
        fields, group = locate(numbers)
        real = group < members
        result[group[real], np.broadcast_to(fields[:, None], group.shape)[real]] = drawn[real]
    return result
