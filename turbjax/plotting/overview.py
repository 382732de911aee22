"""A first look at someone's own data."""

import numpy as np
import xarray
from matplotlib.figure import Figure

from turbjax.plotting.style import grid, plain


def title(variable: xarray.DataArray) -> str:
    units = variable.attrs.get("units")
    return plain(f"{variable.name} [{units}]" if units else str(variable.name))


def first_frame(data: xarray.Dataset, outlying: np.ndarray, missing: np.ndarray) -> Figure:
    """Each variable, with gaps white, excluded cells grey and outliers ringed; and how often each cell is missing."""
    figure, (row,) = grid(1, len(data) + 1, (4.2, 3.2), sharex=True, sharey=True)
    x, y, excluded = data["x"], data["y"], data["excluded"].isel(time=0, missing_dims="ignore").to_numpy()
    for axes, variable in zip(row, data.data_vars.values(), strict=False):
        plane = variable[0].to_numpy()
        sound = plane[np.isfinite(plane) & ~outlying]
        low, high = np.quantile(sound, (0.005, 0.995)) if sound.size else (0, 1)
        figure.colorbar(axes.pcolormesh(x, y, plane, vmin=low, vmax=high), ax=axes, label=title(variable))
        axes.scatter(x[outlying.nonzero()[1]], y[outlying.nonzero()[0]], 20, "none", edgecolors="red", linewidths=0.7)
    mesh = row[-1].pcolormesh(x, y, missing, cmap="Oranges", vmin=0, vmax=1)
    figure.colorbar(mesh, ax=row[-1], label="share of frames missing")
    for axes in row:
        axes.pcolormesh(x, y, np.where(excluded, 0.5, np.nan), cmap="gray", vmin=0, vmax=1)
        axes.set(xlabel=title(x), aspect="equal")
    row[0].set_ylabel(title(y))
    return figure
