"""Deciding which axis of an array is which. Letters stand for them: t for time, y, x, and c for components."""

import numpy as np
import xarray

from turbjax.errors import InputError
from turbjax.io import names
from turbjax.io.source import Source, Variable


def _named(source: Source, role: str) -> list[Variable]:
    return [variable for name, variable in source.variables.items() if names.role(name) == role]


def _by_names(source: Source, dims: list[str]) -> str:
    """The letters, if the names of the dimensions or their coordinates say where y and x are."""
    roles = {each.dims[0]: role for role in "xy" for each in _named(source, role) if len(each.dims) == 1}
    letters = [roles.get(dim) or names.role(dim) or "" for dim in dims]
    if letters.count("x") != 1 or letters.count("y") != 1:
        return ""
    last = max(letters.index("x"), letters.index("y"))
    return "".join(
        letter[0] if letter in ("x", "y", "time") else "ct"[place < last] for place, letter in enumerate(letters)
    )


def _by_habit(source: Source, shape: list[int]) -> str:
    if len(shape) == 3 and not source.time_last and shape[-1] <= 3:
        return ""
    habits = {2: "yx", 3: "yxt"} if source.time_last else {2: "yx", 3: "tyx", 4: "tyxc"}
    letters = habits.get(len(shape), "")
    lines = [_line(each) for role in "yx" for each in _named(source, role)[:1]]
    if len(lines) < 2 or len(shape) > 3:
        return letters
    # Coordinates overrule habit: by their lengths, or by the way that x runs in a mesh.
    (y, _), (x, x_runs_down) = lines
    swapped = letters.translate(str.maketrans("xy", "yx"))
    options = [swapped, letters] if x_runs_down else [letters, swapped]
    options += [each[shift:] + each[:shift] for each in options for shift in (1, -1)] * (len(shape) == 3)
    fitting = (
        each for each in options if each and (shape[each.index("y")], shape[each.index("x")]) == (len(y), len(x))
    )
    return next(fitting, letters)


def _line(coordinate: Variable) -> tuple[np.ndarray, bool]:
    """A coordinate or its mesh as one line, and whether the mesh varies along its first axis."""
    values = np.squeeze(coordinate.load())
    if values.ndim < 2:
        return np.atleast_1d(values), False
    mesh = values.reshape(*values.shape[:2], -1)[..., 0].astype(float)
    down = bool(np.ptp(mesh[:, 0]) > np.ptp(mesh[0]))
    return mesh[:, 0] if down else mesh[0], down


def letters_for(source: Source, variable: Variable, given: str = "") -> str:
    """A letter for each axis of `variable`. Axes of length one count as time."""
    if given:
        if len(given) != len(variable.shape) or sorted(given.replace("t", "")) not in (["x", "y"], ["c", "x", "y"]):
            raise InputError(
                f"--axes needs a letter from t, y, x and c for each axis of {variable.shape}, not {given!r}"
            )
        return given
    long = [axis for axis, size in enumerate(variable.shape) if size > 1]
    if len(variable.shape) == 4 and long == [1, 2, 3] and variable.shape[3] <= 3 and not variable.dims:
        long = [0, *long]  # One frame of vectors.
    shape = [variable.shape[axis] for axis in long]
    letters = _by_names(source, [variable.dims[axis] for axis in long if variable.dims]) or _by_habit(source, shape)
    too_many_components = "c" in letters and shape[letters.index("c")] > 3
    if not letters or len(set(letters)) < len(letters) or too_many_components:
        raise InputError(
            f"it is not clear which axis of {variable.shape} is which; say so with --axes, as in --axes tyxc"
        )
    return "".join(letters[long.index(axis)] if axis in long else "t" for axis in range(len(variable.shape)))


def arranged(variable: Variable, letters: str) -> np.ndarray:
    """The values on `(time, y, x, component)`."""
    order = np.argsort(["tyxc".index(letter) for letter in letters], kind="stable")
    values = np.asarray(variable.load()).transpose(order)
    values = values if "c" in letters else values[..., None]
    return values.reshape(-1, *values.shape[-3:])


def coordinates(source: Source, variable: Variable, letters: str, shape: tuple[int, ...]) -> dict[str, xarray.Variable]:
    """Those of time, y and x that the file has."""
    found = {}
    for name, size in zip(("time", "y", "x"), shape, strict=False):
        dims = [dim for dim, letter in zip(variable.dims, letters, strict=False) if letter == name[0]]
        own = [
            source.variables[dim] for dim in dims if dim in source.variables and (size > 1 or names.role(dim) == name)
        ]
        for candidate in own + [each for each in _named(source, name) if each.rank <= (1 if name == "time" else 3)]:
            if len(line := _line(candidate)[0]) == size:
                found[name] = xarray.Variable(name, line, candidate.attrs)
                break
    return found
