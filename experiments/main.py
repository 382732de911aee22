"""Score one method at one gap, or train its model.

python -m experiments.main --config=configs/repaint.py
python -m experiments.main --config=configs/palette.py:24 --workdir=runs/p24
python -m experiments.main --config=configs/palette.py --mode=train --config.train.budget.minutes=5
"""

from pathlib import Path

from absl import flags
from ml_collections import ConfigDict, config_flags

import turbjax
from configs import kriging
from configs.base import require_known
from experiments import cell, program, train
from turbjax import storage
from turbjax.data.planes import DataSet
from turbjax.evaluation import table
from turbjax.plotting import curves, pictures, style

CONFIG = config_flags.DEFINE_config_file("config", None, "A file in configs/, then optionally a colon and the gap.")
MODE = flags.DEFINE_enum("mode", "evaluate", ["evaluate", "train"], "What to do.")
WORKDIR = flags.DEFINE_string("workdir", None, "Where to write. By default, a folder under runs/.")
flags.mark_flag_as_required("config")


def evaluate(config: ConfigDict, data: DataSet, workdir: Path) -> None:
    stamp = cell.fingerprint(config)
    reference = kriging.get_config()
    reference.update({key: config[key] for key in ("gap", "fields", "seed", "data")})
    with storage.exclusive(workdir):
        result = cell.evaluate(config, data, cell.progress_file(workdir, stamp))
        baselines = {} if config.method == "kriging" else {"kriging": cell.evaluate(reference, data)}
        cell.write(workdir, config, result, stamp, **baselines)
        study = {config.gap: {config.name: result, **baselines}}
        for draw in (pictures.examples, curves.densities, curves.spectra, curves.flatness):
            style.save(draw(study), workdir / draw.__name__, ("png",))
        if result.members > 1:
            style.save(pictures.ensembles(study, config.name), workdir / "ensemble", ("png",))
    print(
        f"Gap {config.gap}. The scores rest on {result.fields:,} randomly shifted {config.data.part} fields from "
        f"{result.snapshots} snapshots; ± is from resampling the snapshots.\n\n{table(study[config.gap])}\n\n"
        f"{result.fields * result.members / result.seconds:,.1f} members a second. Scores and pictures are in {workdir}"
    )


def main() -> None:
    config = require_known(CONFIG.value)
    velocity = "train" in config and config.train.augmentation.vector
    if velocity and MODE.value != "train":
        raise turbjax.InputError("a model of the velocity is scored by python -m experiments.vector")
    data = turbjax.open_data(config.data.path, config.data.builder, velocity)
    if MODE.value == "train":
        train.run(config, data, Path(WORKDIR.value or f"runs/models/{train.model_name(config)}"))
    else:
        evaluate(config, data, Path(WORKDIR.value or f"runs/{cell.folder(config)}"))


if __name__ == "__main__":
    program.run(main)
