"""`turbjax train`."""

from argparse import Namespace

from turbjax import api, hosts, parallel
from turbjax.cli import inputs


def run(arguments: Namespace) -> None:
    parallel.one_device_per_core()
    hosts.join()
    data, options = inputs.fields(arguments)
    budget = {name: getattr(arguments, name) for name in ("minutes", "steps", "seed")}
    with inputs.blamed(arguments):
        model = api.train(data, arguments.output, **budget, **options)
    share = model.stages[0]["share_of_kriging"]
    print(
        f"The best model was that of step {model.steps}. On held-out cells its squared error is "
        f"{share:.2f} of kriging's. Use it with --model {arguments.output}"
    )
