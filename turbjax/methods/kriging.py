"""The best linear estimate of a periodic, homogeneous field, and its ensemble."""

from typing import Any

from flax import struct

from turbjax import spectral
from turbjax.data.planes import DataSet
from turbjax.model import Scaling
from turbjax.types import Field, Key, Observation

MOST_ITERATIONS = 500


@struct.dataclass
class Gaussian:
    """The part of a `Model` that kriging uses."""

    power: Any
    scaling: Scaling = struct.field(pytree_node=False)
    shape: tuple[int, ...] = struct.field(pytree_node=False)

    @classmethod
    def fit(cls, data: DataSet) -> "Gaussian":
        scaling = Scaling.fit(data.train.fields)
        return cls(scaling.standardise_power(data.power), scaling, data.train.fields.shape[1:])


def kriging(key: Key, prior: Gaussian, observation: Observation) -> Field:
    return spectral.krige(observation.values, observation.unknown, prior.power, MOST_ITERATIONS)


def kriging_member(key: Key, prior: Gaussian, observation: Observation) -> Field:
    """Conditional simulation: a random field of the right spectrum, plus the kriging of its misfit."""
    field = spectral.random_field(key, prior.power, prior.shape)
    return field + spectral.krige(observation.values - field, observation.unknown, prior.power, MOST_ITERATIONS)
