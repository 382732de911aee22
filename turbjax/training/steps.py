"""One step of training, and one validation, compiled for all devices and hosts."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from turbjax import hosts, parallel
from turbjax.training.optimiser import Settings
from turbjax.types import Field, Key, Tree

Loss: TypeAlias = Callable[[Tree, Key, Field], dict[str, jax.Array]]
"""From parameters, a key and one field to named figures. The one called "loss" is minimised."""


class Examples(Protocol):
    """An array of fields, or anything that makes them on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, numbers: np.ndarray, /) -> np.ndarray: ...


class State(NamedTuple):
    params: Tree
    optimiser: Tree
    average: Tree
    """The moving average of the parameters, if one is kept."""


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


def stepper(
    loss: Loss, examples: Examples, transform: optax.GradientTransformation, settings: Settings
) -> Callable[[State, int, float], tuple[State, dict[str, float]]]:
    """From a replicated state, a step's number and its rate to the next state. The number fixes the batch."""

    @parallel.data_parallel
    def update(state: State, part: Tree, shared: Tree) -> tuple[State, dict[str, jax.Array]]:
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

    weights = np.cumsum(np.linspace(1, 1 + settings.recency, len(examples)))

    def step(state: State, number: int, rate: float) -> tuple[State, dict[str, float]]:
        draws = np.random.default_rng([settings.seed, number]).uniform(0, weights[-1], settings.batch)
        state, figures = update(state, _batch(examples[np.searchsorted(weights, draws)]), (number, rate))
        return state, parallel.unreplicate(figures)

    return step


def validator(loss: Loss, examples: Examples, settings: Settings) -> Callable[[Tree], dict[str, float]]:
    """From replicated parameters to the mean figures on fixed draws from the examples."""

    @parallel.data_parallel
    def measure(params: Tree, part: Tree, number: jax.Array) -> dict[str, jax.Array]:
        return parallel.mean_over_devices(_mean_figures(loss, params, jax.random.key(number), part))

    batches = -(-settings.validation_fields // settings.batch)
    chosen = np.random.default_rng(0).integers(len(examples), size=(batches, settings.batch))

    def validate(params: Tree) -> dict[str, float]:
        runs = [parallel.unreplicate(measure(params, _batch(examples[rows]), n)) for n, rows in enumerate(chosen)]
        return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}

    return validate
