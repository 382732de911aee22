"""From a config to a saved model."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from experiments.cell import for_gap
from turbjax import hosts, methods, training
from turbjax.data.planes import DataSet
from turbjax.errors import InputError, from_keys
from turbjax.model import load

TRAINERS: dict[str, tuple[Any, Any]] = {
    "diffusion": (training.train_diffusion, training.Objective),
    "gan": (training.train_gan, training.Adversarial),
}


def model_name(config: ConfigDict) -> str:
    if "train" not in config:
        raise InputError(f"{config.name} has no network to train")
    return for_gap(config.train.name, config)


def run(config: ConfigDict, data: DataSet, workdir: Path) -> None:
    name, recipe = model_name(config), config.train
    train, kind = TRAINERS["gan" if config.method == "gan" else "diffusion"]
    parts = {
        "budget": training.Budget,
        "settings": training.Settings,
        "objective": kind,
        "augmentation": training.Augmentation,
    }
    budget, settings, objective, augmentation = (
        from_keys(part, recipe[key], f"config.train.{key}") for key, part in parts.items()
    )
    initial = training.initial_model(
        data,
        recipe.network,
        scaling=recipe.scaling,
        non_negative=recipe.non_negative,
        start=load(recipe.start) if recipe.start else None,
        seed=settings.seed,
    )
    print(f"Training {name}: {initial.size:,} parameters, on {len(data.train.fields):,} planes.", flush=True)
    model = train(initial, data, workdir, budget, settings, objective, augmentation)
    if "palette" in model.supports and recipe.get("distil", 0) not in (0, (model.shortcut or {}).get("fields")):
        print(f"Distilling Palette to four steps, on {recipe.distil:,} planes.", flush=True)
        methods.distil(model, data.train, recipe.distil, settings.seed).save(workdir)
    hosts.wait()
    print(f"Saved the model. Use it with --config.model={workdir}")
