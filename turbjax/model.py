"""A trained model, and its file."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct, traverse_util

from turbjax import storage
from turbjax.data.augment import TAGS
from turbjax.diffusion import Denoiser
from turbjax.errors import InputError, UnsuitableModel
from turbjax.nn import registry
from turbjax.nn.gapnet import Context, blank_context, wiener_change
from turbjax.types import Observation, Tree

FORMAT_VERSION = 1
FILE_NAME = "model.npz"
BUNDLED = Path(__file__).parent / "assets" / "models"


class Scaling(NamedTuple):
    """Physical values are `offset + scale · standardised ones`, component by component."""

    offset: tuple[float, ...]
    scale: tuple[float, ...]

    @classmethod
    def fit(cls, fields: np.ndarray, kind: str = "standard") -> "Scaling":
        """The kind "standard" gives zero mean and unit variance, and "range" the paper's [−1, 1].

        "vector" gives u and v no offset and one scale, so that they can still be turned into each other.
        """
        cells = fields.reshape(-1, fields.shape[-1])
        if kind in ("standard", "vector"):
            offset, scale = cells.mean(0, dtype=float), cells.std(0, dtype=float)
            if kind == "vector":
                offset[:2], scale[:2] = cls.for_vector(offset, scale)
        elif kind == "range":
            low, high = cells.min(0).astype(float), cells.max(0).astype(float)
            offset, scale = (high + low) / 2, (high - low) / 2
        else:
            raise InputError(f"unknown scaling {kind!r}; choose from standard, range, vector")
        if not (scale > 0).all():
            raise InputError("the training fields must be finite, and not constant")
        return cls(tuple(offset.tolist()), tuple(scale.tolist()))

    @staticmethod
    def for_vector(mean: np.ndarray, deviation: np.ndarray) -> tuple[float, float]:
        return 0.0, np.sqrt(np.mean(mean[:2] ** 2 + deviation[:2] ** 2))

    def standardise(self, fields: np.ndarray) -> np.ndarray:
        return ((fields - np.array(self.offset)) / self.scale).astype(np.float32)

    def standardise_power(self, power: np.ndarray) -> np.ndarray:
        return (power / np.square(self.scale)).astype(np.float32)

    def physical(self, fields: np.ndarray) -> np.ndarray:
        return fields * np.array(self.scale) + self.offset


@struct.dataclass
class Model:
    """Weights, and all that is needed to use them. It is a pytree, so it can be an argument of compiled code.

    Attributes:
        power: The mean spectrum of the standardised training fields, as `spectral.mean_power` gives it.
        shape: `(y, x, component)` of the periodic fields that it fills, or `(component,)` if it fills any grid.
        supports: Which of "palette", "repaint", "generate" and "gan" it was trained for.
        gap: The side of the one centred square that it was trained for, or None for gaps of any shape.
        record: JSON that tells how it was trained.
        base: For a model of any grid, which has no `power`: the arrays of `residual.Base`, whose error it learnt.
        shortcut: The levels and filters that `methods.distil` fitted to these weights, if it has.
    """

    params: Tree
    power: Any
    network: Any = struct.field(pytree_node=False)
    scaling: Scaling = struct.field(pytree_node=False)
    shape: tuple[int, ...] = struct.field(pytree_node=False)
    supports: tuple[str, ...] = struct.field(pytree_node=False)
    gap: int | None = struct.field(pytree_node=False, default=None)
    record: str = struct.field(pytree_node=False, default="{}")
    base: Any = None
    shortcut: Any = None

    def __repr__(self) -> str:
        fields = f"any grid of {self.shape[0]} components" if self.base else f"fields of shape {self.shape}"
        return f"Model({self.size:,} parameters, for {fields}; supports {', '.join(self.supports)})"

    @property
    def size(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.params))

    @property
    def stages(self) -> list[dict[str, Any]]:
        """The record of its own training, then those of the models that it started from."""
        stages = [json.loads(self.record)]
        while earlier := stages[-1].get("start"):
            stages.append(earlier)
        return stages

    @property
    def steps(self) -> int:
        return sum(stage.get("steps", 0) for stage in self.stages)

    def context(self, observation: Observation | None = None, tags: Any = (0.0,) * TAGS) -> Context:
        """What the network makes of one standardised observation. Its `estimate` is the expected field."""
        if self.base:
            raise UnsuitableModel("a model that was trained on gappy data serves only turbjax.fill's default method")
        if observation is None:
            return blank_context(self.shape)
        arguments = (observation.values, observation.unknown, self.power, jnp.asarray(tags))
        return self.network.apply({"params": self.params}, *arguments, method="condition")

    def denoiser(self, observation: Observation | None = None) -> Denoiser:
        """The denoiser of standardised fields: given one observation's measurements, or else unconditional."""
        return self.denoiser_given(self.context(observation))

    def denoiser_given(self, context: Context, tags: Any = (0.0,) * TAGS, rngs: Tree = None) -> Denoiser:
        """As `denoiser`, from a ready context. `tags` and `rngs` are for training."""
        return lambda x, level: self.network.apply(
            {"params": self.params}, x, *level, context, self.power, jnp.asarray(tags), method="denoise", rngs=rngs
        )

    def linear_denoiser(self, context: Context) -> Denoiser:
        """The denoiser that knows only the spectrum and the context's estimate."""
        return lambda x, level: context.estimate + wiener_change(x, level.alpha, level.sigma, context, self.power)

    def require(self, use: str) -> None:
        if use not in self.supports:
            raise UnsuitableModel(f"this model was trained for {', '.join(self.supports)}, not for {use}")

    def save(self, directory: storage.PathLike) -> None:
        facts = {
            "network": registry.describe(self.network),
            "scaling": self.scaling._asdict(),
            "shape": self.shape,
            "supports": self.supports,
            "gap": self.gap,
            "record": json.loads(self.record),
        }
        parts = {"params": self.params, "power": self.power, "base": self.base, "shortcut": self.shortcut}
        arrays = traverse_util.flatten_dict({name: part for name, part in parts.items() if part is not None}, sep="/")
        storage.write_archive(Path(directory) / FILE_NAME, "model", FORMAT_VERSION, facts, arrays)


def initialise(key: jax.Array, network: Any, shape: tuple[int, ...], power: Any) -> Tree:
    """Fresh parameters for a network."""
    blank, tags = blank_context(shape), jnp.zeros(TAGS)

    def use_all(module: Any) -> None:
        context = module.condition(blank.estimate, blank.unknown, power, tags)
        if hasattr(module, "denoise"):
            module.denoise(blank.estimate, 0.6, 0.8, context, power, tags)

    return jax.jit(lambda key: network.init(key, method=use_all)["params"])(key)


def locate(name: storage.PathLike) -> Path:
    """The file of a bundled model, or of the one in a directory. A `Path` always means a directory."""
    bundled = sorted(folder.parent.name for folder in BUNDLED.glob(f"*/{FILE_NAME}"))
    path = BUNDLED / name if name in bundled else Path(name).expanduser()
    file = path if path.is_file() else path / FILE_NAME
    if not file.is_file():
        raise InputError(f"no model at {name}: give a directory that holds {FILE_NAME}, or one of {', '.join(bundled)}")
    return file


def load(name: storage.PathLike = "rotating") -> Model:
    """Open a bundled model by name, or a saved one by its directory."""
    file = locate(name)
    facts, arrays = storage.read_archive(file, "model", FORMAT_VERSION)
    try:
        model = Model(
            **traverse_util.unflatten_dict(arrays, sep="/"),
            **({"power": None} if len(facts["shape"]) == 1 else {}),
            network=registry.build(facts["network"]),
            scaling=Scaling(tuple(facts["scaling"]["offset"]), tuple(facts["scaling"]["scale"])),
            shape=tuple(facts["shape"]),
            supports=tuple(facts["supports"]),
            gap=facts["gap"],
            record=json.dumps(facts["record"]),
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged: {error!r}") from error
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{file} is damaged: its weights are not finite")
    return model
