"""A simulation at a glance: the paper's figures 1a and 1b, and the energy against time."""

from pathlib import Path

import numpy as np
import xarray
from matplotlib.figure import Figure

from turbjax.dns import run
from turbjax.dns.flow import SHELL
from turbjax.plotting.style import grid


def simulation(path: Path) -> Figure:
    figure, ((box, spectrum, energy),) = grid(1, 3, (4.4, 3.9))
    with xarray.open_dataset(path, engine="netcdf4") as data:
        speed = np.sqrt(sum(data[name][-1].to_numpy() ** 2 for name in "uvw"))
        shells = data["spectrum"].mean("snapshot")[1:-1].load()
        times, energies, z, y, x = (data[name].to_numpy() for name in ("time", "energy", "z", "y", "x"))
    box.remove()
    box = figure.add_subplot(1, 3, 1, projection="3d")
    levels = np.linspace(0, speed.max() + 1e-9, 41)
    # The three faces that look at the viewer. Columns along the axis of rotation show on the two sides.
    top = box.contourf(*np.meshgrid(x, y), speed[-1], levels, zdir="z", offset=z[-1])
    box.contourf(np.meshgrid(x, z)[0], speed[:, 0], np.meshgrid(x, z)[1], levels, zdir="y", offset=0)
    box.contourf(speed[:, :, -1], *np.meshgrid(y, z), levels, zdir="x", offset=x[-1])
    low, high = np.pi * (1 - 40 / 64), np.pi * (1 + 40 / 64)
    box.plot([low, high, high, low, low], [low, low, high, high, low], z[-1], "w--", zorder=1000)
    box.set_title("a plane, and a gap of side 40 in it", fontsize="medium")
    box.set(xlim=(0, x[-1]), ylim=(0, y[-1]), zlim=(0, z[-1]), xlabel="$x_1$", ylabel="$x_2$", zlabel="$x_3$")
    box.set_box_aspect((1, 1, 1), zoom=0.85)
    figure.colorbar(top, ax=box, location="left", shrink=0.7, format="%.1f", label="speed in the last snapshot")

    spectrum.plot(shells["k"], shells, "k.-")
    spectrum.axvspan(*SHELL, color="0.85", label="forced")
    if len(shells) > 32:
        spectrum.axvline(32, color="0.4", linestyle="--", label="kept in the snapshots")
    spectrum.set(xlabel="$k$", ylabel="$E(k)$", xscale="log", yscale="log" if shells.any() else "linear")
    spectrum.legend(frameon=False)

    if run.state_file(path).exists() and (history := run.restore(path).history):
        energy.plot(*np.transpose(history), color="0.5", label="mean of the runs")
    energy.plot(times, energies, "k.", label="snapshots")
    energy.set(xlabel="time, from the change to the last grid", ylabel="energy")
    energy.legend(frameon=False)
    return figure
