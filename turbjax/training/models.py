"""From a loss on a `Model` to a saved `Model`: what diffusion models and GANs share."""

import dataclasses
import functools
import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from turbjax import parallel, storage
from turbjax.data.augment import Augmentation, augment
from turbjax.data.planes import DataSet
from turbjax.errors import InputError, UnsuitableModel
from turbjax.model import FILE_NAME, Model, Scaling, initialise, load
from turbjax.nn import registry
from turbjax.training.loop import Progress, Task, claimed, optimise
from turbjax.training.optimiser import Budget, Settings
from turbjax.types import Field, Key, Mask, Observation, Tree


def initial_model(
    data: DataSet,
    network: Mapping[str, Any],
    *,
    scaling: str = "standard",
    non_negative: bool = False,
    start: Model | None = None,
    seed: int = 0,
) -> Model:
    """A model to train. `network` is `{"name": ..., **settings}`.

    It takes the data's scaling and spectrum, and fresh weights; or those of `start`, wherever that has the same layer.
    """
    module: Any = registry.build(network)
    shape = data.train.fields.shape[1:]
    scales = start.scaling if start else Scaling.fit(data.train.fields, scaling)
    if shape[0] % module.stride or shape[1] % module.stride:
        raise InputError(f"this network needs sides that are multiples of {module.stride}, not {shape[:2]}")
    if start and start.shape != shape:
        raise UnsuitableModel(f"the model to start from is for fields of shape {start.shape}, not {shape}")
    if non_negative and hasattr(module, "floor") and data.train.fields.min() >= 0:
        module = module.clone(floor=tuple(scales.standardise(np.zeros(1)).tolist()))
    power = start.power if start else _power(data, scales)
    model = Model(initialise(jax.random.key(seed), module, shape, power), power, module, scales, shape, supports=())
    if start is None:
        return model
    return dataclasses.replace(model, params=_inherit(model.params, start.params), record=start.record)


def _power(data: DataSet, scales: Scaling) -> np.ndarray:
    """The standardised fields' spectrum, with whatever mean the scaling leaves them."""
    power = scales.standardise_power(data.power)
    mean = scales.standardise(data.train.fields.mean((0, 1, 2), dtype=float))
    power[0, 0] += mean**2 * np.prod(data.train.fields.shape[1:3])
    return power


def _inherit(fresh: Tree, earlier: Tree) -> Tree:
    fresh, earlier = traverse_util.flatten_dict(fresh), traverse_util.flatten_dict(earlier)
    shared = {path: earlier[path] for path in fresh if path in earlier}
    if not shared or any(leaf.shape != fresh[path].shape for path, leaf in shared.items()):
        raise UnsuitableModel("the model to start from has layers of other sizes than this network")
    return traverse_util.unflatten_dict(fresh | shared)


def for_training(model: Model) -> Model:
    """The model without its weights, computing in the precision that suits the device."""
    return dataclasses.replace(model, params=None, network=model.network.clone(dtype=parallel.training_dtype()))


def variant(key: Key, model: Model, field: Field, augmentation: Augmentation) -> tuple[Field, jax.Array]:
    return augment(key, field, jnp.asarray(model.scaling.standardise(np.zeros(1))), augmentation)


def hide(clean: Field, gap: Mask) -> Observation:
    """One field's observation, inside compiled code."""
    return Observation.tree_unflatten(None, (jnp.where(gap[..., None], 0, clean), gap, jnp.zeros_like(gap), 0))


def fit(
    start: Model,
    loss: Callable[[Augmentation, Tree, Key, Field], dict[str, jax.Array]],
    data: DataSet,
    workdir: storage.PathLike,
    budget: Budget,
    settings: Settings,
    objective: Any,
    augmentation: Augmentation,
    helpers: Tree = None,
) -> Model:
    """Minimise `loss` over the model's weights and those of any `helpers`, which are not saved with it."""
    if data.train.fields.shape[1:] != start.shape:
        raise UnsuitableModel(f"the model is for fields of shape {start.shape}, not {data.train.fields.shape[1:]}")
    recipe = {"objective": dataclasses.asdict(objective), "augmentation": dataclasses.asdict(augmentation)}
    earlier = json.loads(start.record)
    weights = functools.reduce(lambda crc, leaf: zlib.crc32(leaf.tobytes(), crc), jax.tree.leaves(start.params), 0)
    train = start.scaling.standardise(data.train.fields)
    checksums = {"start": weights if earlier else None, "data": zlib.crc32(np.ascontiguousarray(train).data)}
    task = Task(
        {"model": start.params, "helpers": helpers or {}},
        functools.partial(loss, augmentation),
        functools.partial(loss, Augmentation(augmentation.quarter_turns, vector=augmentation.vector)),
        train,
        start.scaling.standardise(data.validation.fields),
    )

    def publish(params: Tree, progress: Progress) -> None:
        record = {**progress._asdict(), **recipe, "settings": dataclasses.asdict(settings), "start": earlier or None}
        # A finished run that is started again keeps its model, and the shortcut that may have been added to it.
        if not (Path(workdir) / FILE_NAME).exists() or load(Path(workdir)).record != json.dumps(record):
            dataclasses.replace(start, params=params["model"], record=json.dumps(record), shortcut=None).save(workdir)

    with claimed(workdir, {"network": registry.describe(start.network), **recipe, **checksums}, settings, budget):
        optimise(task, settings, budget, workdir, publish)
    return load(Path(workdir))
