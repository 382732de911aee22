"""`--mode=train`: from a config to a saved model."""

from pathlib import Path

from ml_collections import ConfigDict

from turbjax import training
from turbjax.data.planes import DataSet
from turbjax.model import load


def run(config: ConfigDict, data: DataSet, workdir: Path) -> None:
    train = config.train
    settings = training.Settings(**train.settings)
    start = load(train.start) if train.start else training.untrained(data, train.network, train.scaling, settings.seed)
    print(f"Training {start.size:,} parameters on {len(data.train.fields):,} planes.")
    training.train_diffusion(
        start,
        data,
        workdir,
        training.Budget(**train.budget),
        settings,
        training.Objective(**train.objective),
        training.Augmentation(**train.augmentation),
    )
    print(f"Saved the model in {workdir}. Use it with --config.model={workdir} or turbjax.load({str(workdir)!r}).")
