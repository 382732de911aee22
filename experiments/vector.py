"""Is the speed reconstructed better from all three components than from the speed alone?

python -m experiments.vector --data=<a simulation> --fields=256
"""

import numpy as np
from absl import flags

import turbjax
from experiments import program
from turbjax.data.planes import shifted
from turbjax.data.volumes import speed
from turbjax.evaluation import COLUMNS, figure

DATA = flags.DEFINE_string("data", None, "Planes with three components.", required=True)
FIELDS = flags.DEFINE_integer("fields", 256, "Test planes.")
GAPS = flags.DEFINE_list("gaps", "24,40,62", "Sides of the gap.")
MODEL = flags.DEFINE_string("model", "rotating-vector", "The model of the velocity.")


def main() -> None:
    velocity = shifted(turbjax.open_data(DATA.value, velocity=True).test, np.arange(FIELDS.value), 0).fields
    print(f"{'gap':>3} {'from':8}", *(f"{name:>14}" for name in COLUMNS))
    for side in GAPS.value:
        gap = turbjax.masks.square(int(side), (velocity.shape[1], velocity.shape[2]))
        for name, model, truth in (("speed", "rotating", speed(velocity)), ("velocity", MODEL.value, velocity)):
            members = turbjax.fill(np.where(gap[..., None], np.nan, truth), model).samples
            scores = turbjax.metrics.score(speed(members), speed(velocity), gap)
            print(f"{side:>3} {name:8}", *(f"{figure(scores[name]):>14}" for name in COLUMNS), flush=True)


if __name__ == "__main__":
    program.run(main)
