"""From a config to a saved model."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from experiments.cell import for_gap
from turbjax import training
from turbjax.data.planes import DataSet
from turbjax.errors import InputError
from turbjax.model import load


def model_name(config: ConfigDict) -> str:
    if "train" not in config:
        raise InputError(f"{config.name} has no network to train")
    return for_gap(config.train.name, config)


def run(config: ConfigDict, data: DataSet, workdir: Path) -> None:
    name, recipe = model_name(config), config.train
    budget, settings = training.Budget(**recipe.budget), training.Settings(**recipe.settings)
    players: Any = (
        (training.train_gan, training.Adversarial)
        if config.method == "gan"
        else (training.train_diffusion, training.Objective)
    )
    train, objective = players
    start = (
        load(recipe.start) if recipe.start else training.untrained(data, recipe.network, recipe.scaling, settings.seed)
    )
    print(f"Training {name} on {len(data.train.fields):,} planes.", flush=True)
    model = train(
        start,
        data,
        workdir,
        budget,
        settings,
        objective(**recipe.objective),
        training.Augmentation(**recipe.augmentation),
    )
    print(f"Saved {model.size:,} parameters in {workdir}. Use them with --config.model={workdir}")
