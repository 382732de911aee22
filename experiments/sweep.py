"""Run each method at each gap, and write the report. Finished cells are kept, so running it again resumes it."""

import runpy
from pathlib import Path

from absl import flags
from ml_collections import ConfigDict

import turbjax
from configs.base import require_known
from experiments import cell, program, report, train
from turbjax import storage
from turbjax.data.planes import DataSet
from turbjax.errors import InputError
from turbjax.evaluation import Evaluation, figure

CONFIGS = Path(__file__).parents[1] / "configs"
STANDARD = "palette,repaint,gan,estimate,kriging,kriging_ensemble,gappy_pod,extended_pod,shuffled"

WORKDIR = flags.DEFINE_string("workdir", "runs/benchmark", "Where to write.")
METHODS = flags.DEFINE_list("methods", STANDARD, "Names of files in configs/, or paths of your own configs.")
GAPS = flags.DEFINE_list("gaps", "8,16,24,32,40,50,60,62", "Sides of the gap.")
DATA = flags.DEFINE_string("data", "", "A data set. By default, the bundled sample.")
BUILDER = flags.DEFINE_string("builder", "", "rotating_planes, to prepare the data once with tensorflow-datasets.")
FIELDS = flags.DEFINE_integer("fields", None, "Test fields in each cell. By default, each config's own number.")
MINUTES = flags.DEFINE_float("train_minutes", None, "Train every model on the data first, each for this long.")


def configure(method: str, gap: str) -> ConfigDict:
    file = Path(method) if method.endswith(".py") else CONFIGS / f"{method}.py"
    get_config = runpy.run_path(str(file)).get("get_config") if file.is_file() else None
    if get_config is None:
        raise InputError(f"no config with a get_config at {file}")
    config = require_known(get_config(gap))
    config.data.update(path=DATA.value, builder=BUILDER.value)
    if FIELDS.value is not None:
        config.fields = FIELDS.value
    return config.lock()


def train_model(config: ConfigDict, data: DataSet, models: Path, done: set[Path]) -> None:
    """Train the config's model, after the any-gap model if it starts from that, and point the config at it."""
    if config.train.start == "rotating":
        first = configure("palette", str(config.gap))
        train_model(first, data, models, done)
        config.train.start = first.model
    directory = models / train.model_name(config)
    config.train.budget.minutes, config.model = MINUTES.value, str(directory)
    if directory not in done:
        train.run(config, data, directory)
        done.add(directory)


def lacks_model(config: ConfigDict) -> bool:
    """Whether this is a gap for which a method with one model a gap has none."""
    return "{gap}" in config.model and not Path(cell.for_gap(config.model, config)).exists()


def run_cell(config: ConfigDict, data: DataSet, workdir: Path) -> Evaluation:
    stamp = cell.fingerprint(config)
    result, state = cell.finished(workdir, stamp), "kept"
    if result is None:
        result, state = cell.evaluate(config, data, cell.progress_file(workdir, stamp)), "done"
        cell.write(workdir, config, result, stamp)
    scores = ", ".join(f"{name} {figure(result.scores[name])}" for name in ("nmse", "crps", "jsd"))
    print(f"{config.name} at gap {config.gap}: {state}. {result.fields:,} fields, {scores}", flush=True)
    return result


def main() -> None:
    workdir, data = Path(WORKDIR.value), turbjax.open_data(DATA.value, BUILDER.value)
    configs = [configure(method, gap) for method in METHODS.value for gap in GAPS.value]
    for config in configs:
        turbjax.masks.square(config.gap, data.test.fields.shape[1:3])
    if len({cell.folder(config) for config in configs}) < len(configs):
        raise InputError("two cells have the same name and gap; give each config its own config.name")
    study: dict[int, dict[str, Evaluation]] = {}
    models: set[str] = set()
    trained: set[Path] = set()
    with storage.exclusive(workdir):
        for config in configs:
            if MINUTES.value is not None and "train" in config:
                train_model(config, data, workdir / "models", trained)
            if lacks_model(config):
                print(f"{config.name} at gap {config.gap}: left out, since it has no model for that gap.")
                continue
            result = run_cell(config, data, workdir / "cells" / cell.folder(config))
            study.setdefault(config.gap, {})[config.name] = result
            if config.model:
                models.add(cell.for_gap(config.model, config))
        if not study:
            raise InputError("there is nothing to report")
        loaded = {Path(name).name: turbjax.load(name) for name in sorted(models, key=len)}
        report.write(workdir, dict(sorted(study.items())), data, Path(DATA.value).name, loaded)
    print(f"The report is {workdir / 'report.html'}")


if __name__ == "__main__":
    program.run(main)
