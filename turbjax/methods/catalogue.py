"""Methods by name, as configs give them."""

import importlib
import inspect
from typing import Any, NamedTuple, Protocol

import numpy as np

from turbjax.data.planes import DataSet, Planes, shifted
from turbjax.diffusion import Sampler
from turbjax.errors import InputError, UnsuitableModel, from_keys
from turbjax.masks import square
from turbjax.methods import pod
from turbjax.methods.diffusion import Palette, RePaint
from turbjax.methods.kriging import Gaussian, kriging, kriging_member
from turbjax.methods.sampling import reconstructor
from turbjax.model import Model
from turbjax.types import Field, Key, Observation, Reconstructor


class Job(NamedTuple):
    """What a method is fitted for: the `(y, x)` gap, the members wanted, and the config's model if it names one."""

    gap: np.ndarray
    members: int = 1
    model: Model | None = None


class Method(Protocol):
    def __call__(self, key: Key, data: DataSet, job: Job, /, **options: Any) -> Reconstructor:
        """Fit on `data.train`, and choose settings on `data.validation`."""


def require_gap(model: Model, gap: np.ndarray) -> None:
    if model.gap and (gap != square(model.gap, (model.shape[0], model.shape[1]))).any():
        raise UnsuitableModel(f"this model was trained only for the centred square gap of side {model.gap}")


def on_model(sampler: Sampler, job: Job) -> Reconstructor:
    """The reconstructor that runs `sampler` on the job's model."""
    if job.model is None:
        raise InputError("this method needs a model: set config.model")
    require_gap(job.model, job.gap)
    return reconstructor(sampler, job.model, job.members)


def estimate(key: Key, model: Model, observation: Observation) -> Field:
    """The network's one answer: a GAN's reconstruction, or the field that a Palette model expects."""
    model.require("gan" if "gan" in model.supports else "palette")
    return model.context(observation).estimate


def shuffled(planes: Planes, seed: int) -> Reconstructor:
    """Fill each gap from the next field of the series that `evaluate` scores with this seed."""
    return lambda key, observation: observation.complete(shifted(planes, observation.index + 1, seed).fields[None])


METHODS: dict[str, Any] = {
    "palette": lambda key, data, job, **options: on_model(from_keys(Palette, options, "config.options"), job),
    "repaint": lambda key, data, job, **options: on_model(from_keys(RePaint, options, "config.options"), job),
    "gan": lambda key, data, job: on_model(estimate, job._replace(members=1)),
    "estimate": lambda key, data, job: on_model(estimate, job._replace(members=1)),
    "kriging": lambda key, data, job: reconstructor(kriging, Gaussian.fit(data)),
    "kriging_ensemble": lambda key, data, job: reconstructor(kriging_member, Gaussian.fit(data), job.members),
    "gappy_pod": lambda key, data, job, planes=pod.PLANES, modes=pod.MODES: pod.gappy_pod(data, job.gap, planes, modes),
    "extended_pod": lambda key, data, job, planes=pod.PLANES: pod.extended_pod(data, job.gap, planes),
    "shuffled": lambda key, data, job, seed=0: shuffled(data.test, seed),
}


def find(name: str) -> Method:
    """A built-in method, or a user's own as "module:function"."""
    if name in METHODS:
        return METHODS[name]
    module, _, function = name.partition(":")
    if not module or not function:
        raise InputError(f"unknown method {name!r}; give module:function, or one of {', '.join(METHODS)}")
    try:
        return getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot find the method {name!r}: {error}") from error


def source(name: str) -> str:
    """The code of a user's own method, so that a sweep can tell when it changes."""
    return "" if name in METHODS else inspect.getsource(inspect.getmodule(find(name)) or find(name))
