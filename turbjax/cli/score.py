"""`turbjax score`."""

from argparse import Namespace

import numpy as np

from turbjax import metrics
from turbjax.cli import reading_options
from turbjax.errors import InputError
from turbjax.io.output import read_filled
from turbjax.io.series import read


def run(arguments: Namespace) -> None:
    truth, (samples, gap) = read(arguments.files, **reading_options(arguments)), read_filled(arguments.filled)
    if len(truth) != len(samples) or (len(truth) > 1 and list(truth) != list(samples)):
        raise InputError(
            f"the truth holds {', '.join(map(str, truth))}, and {arguments.filled} {', '.join(map(str, samples))}"
        )
    drawn, true = (np.stack(list(data.data_vars.values()), -1) for data in (samples, truth))
    scores = metrics.score(drawn, true, gap.to_numpy(), periodic=not arguments.not_periodic)
    print(f"{len(true):,} fields, {len(drawn)} members")
    for name, value in scores.items():
        print(f"{name:15} {value:.4g}")
