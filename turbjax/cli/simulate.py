"""`turbjax simulate`."""

from argparse import Namespace

from turbjax import dns, parallel
from turbjax.io import output
from turbjax.plotting import flow, style


def run(arguments: Namespace) -> None:
    if (arguments.runs or 1) > 1:
        parallel.one_device_per_core()
    output.require_writable(arguments.output, (), (".nc",))
    options = {name: getattr(arguments, name) for name in ("spin_up", "interval", "runs", "seed", "volumes", "courant")}
    dns.simulate(arguments.output, arguments.grid, arguments.snapshots, flow=dns.Flow(arguments.rotation), **options)
    picture = arguments.output.with_suffix(".overview.png")
    style.save(flow.simulation(arguments.output), picture, ("png",))
    print(f"The snapshots are in {arguments.output}, and a picture of them in {picture}")
