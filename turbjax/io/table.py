"""The one reader of text: rows of coordinates and values, put on their grid."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from turbjax.errors import InputError
from turbjax.io import dialects, names, rows
from turbjax.io.dialects import Dialect
from turbjax.io.source import Source, Variable

WIDEST_TABLE = 12
"""With more columns than this and no headings, the numbers are the field itself."""
SPARSEST_GRID = 0.05


def read(path: Path, columns: Sequence[str] = ()) -> Source:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is neither a known binary format nor UTF-8 text; if it is UTF-16, save it as UTF-8")
    lines = re.sub(r"(?<! ) +(?=[,;|\n]|$)", "", text.replace("−", "-").replace("\xa0", " ")).split("\n")
    zones = [text.count("\n", 0, zone.start()) for zone in re.finditer(r"(?im)^[ \t]*ZONE\b", text)][1:]
    ends = list(zip([0, *zones], [*zones, len(lines)], strict=True))
    if re.search(r"(?i)\b(F|DATAPACKING)\s*=\s*BLOCK", text[:20_000]):
        tables = [_blocks(lines[start:end], text) for start, end in ends]
    else:
        tables = [rows.parse(lines[start:end], start + 1) for start, end in ends]
    header, width = "\n".join(tables[0].header), tables[0].numbers.shape[1]
    dialect = dialects.recognise(header, "table")
    headings = list(columns) or _headings(tables[0], dialect)
    if not headings and width > WIDEST_TABLE:
        return Source({"value": Variable.of(tables[0].numbers, ("y", "x"))}, Dialect("matrix"))
    headings = headings or _usual_headings(tables[0])
    # A row with neither coordinates nor values, such as dashes for no units, is an empty one.
    tables = [table._replace(numbers=table.numbers[~np.isnan(table.numbers).all(1)]) for table in tables]
    for table in tables:
        _check_size(table, len(headings))
    found = _columns(headings, np.concatenate([table.numbers for table in tables]))
    if zones and "time" not in found:
        found["time"] = Variable.of(np.repeat(range(len(tables)), [len(table.numbers) for table in tables]))
    return Source(_on_grid(found), dialect)


def _tecplot_headings(header: str) -> list[str]:
    listed = re.search(r"(?is)\bVARIABLES\s*=(.*?)(?=\bZONE\b|\b\w*AUXDATA\b|\bTITLE\s*=|\Z)", header)
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|([^\s,;"]+)', listed[1])] if listed else []


def _blocks(lines: list[str], text: str) -> rows.Rows:
    """Tecplot's other packing: all of one variable, then all of the next."""
    header = [line for line in lines if re.match(r'\s*[#"A-Za-z]', line) and not re.match(r"(?i)\s*nan\b", line)]
    try:
        numbers = np.array(" ".join(line for line in lines if line not in header).replace(",", " ").split(), float)
    except ValueError as error:
        raise InputError(f"its blocks hold something other than numbers: {str(error)[:80]}") from error
    width = len(_tecplot_headings(text[:20_000]))
    if not width or len(numbers) % width:
        raise InputError(f"its {len(numbers)} numbers do not make whole blocks of {width} variables")
    return rows.Rows(header, numbers.reshape(width, -1).T, rows.PUNCTUATIONS[0])


def _headings(table: rows.Rows, dialect: Dialect) -> list[str]:
    header = "\n".join(table.header)
    if dialect.headings and (match := re.search(dialect.headings[0], header, re.IGNORECASE)):
        return match.expand(dialect.headings[1].get(_width(table), "")).split(";")
    if listed := _tecplot_headings(header):
        return listed
    for line in reversed(table.header):
        line = line.lstrip("#% ")
        words = re.findall(r'"[^"]*"|[^\s,;\[(]+(?:\s*[\[(][^\])]*[\])])?', line)
        for headings in [words] if table.punctuation.separator == " " else [table.punctuation.split(line), words]:
            if {"x", "y"} <= {names.role(names.split_units(heading)[0]) for heading in headings}:
                return headings[: max(number for number, heading in enumerate(headings, 1) if heading)]
    return []


def _width(table: rows.Rows) -> int:
    """The number of columns, without empty ones at the end."""
    return int(np.flatnonzero(~np.isnan(table.numbers).all(0)).max(initial=-1)) + 1


def _usual_headings(table: rows.Rows) -> list[str]:
    """x, y, u, v, as OpenPIV and PIVlab write without a header, unless something speaks against it."""
    width, last = _width(table), table.punctuation.split(table.header[-1]) if table.header else []
    named = len(last) >= width and all(last[:width]) and table.punctuation.separator != " "
    if named or width < 3 or (width > 4 and np.ptp(table.numbers[:, 2]) == 0):
        raise InputError("it is not clear which columns are x, y and the values; name them all with --columns")
    return ["x", "y", "value"] if width == 3 else ["x", "y", "u", "v", *(f"column {n + 1}" for n in range(4, width))]


def _check_size(table: rows.Rows, headings: int) -> None:
    if not _width(table) <= headings <= table.numbers.shape[1]:
        raise InputError(f"it has {headings} headings for {_width(table)} columns; name them all with --columns")
    header = "\n".join(table.header)
    stated = re.findall(r"\b[IJK]\s*=\s*(\d+)", header) if re.search(r"(?i)\bZONE\b", header) else []
    stated = stated or [size for both in re.findall(r"DaVis \S+ [23]D-vector \d+ (\d+) (\d+)", header) for size in both]
    if stated and (promised := int(np.prod(np.array(stated, float)))) != len(table.numbers):
        raise InputError(f"its header promises {promised} rows, and it has {len(table.numbers)}")


def _columns(headings: list[str], numbers: np.ndarray) -> dict[str, Variable]:
    found = {}
    for column, (name, units) in enumerate(map(names.split_units, headings)):
        role = names.role(name)
        # A T beside x and y is as likely a temperature: it is time only if each value comes many times over.
        is_temperature = names.key(name) == "t" and 4 * len(np.unique(numbers[:, column])) > len(numbers)
        name = str(role) if role in names.AXES and not is_temperature else name or f"column {column + 1}"
        if name in found:
            raise InputError(f"two columns are both {name}; name them all with --columns")
        if name in ("x", "y") or role in names.VELOCITIES or not np.isnan(numbers[:, column]).all():
            found[name] = Variable.of(numbers[:, column], units=units)
    if not {"x", "y"} <= set(found):
        raise InputError("it has no columns x and y; name them all with --columns")
    return found


def _grid_lines(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising coordinates along one axis, and each position's index among them."""
    distinct, index = np.unique(positions, return_inverse=True)
    steps = np.diff(distinct)
    # Coordinates that differ only by rounding are one grid line.
    apart = steps > 1e-3 * steps.max(initial=0)
    lines, index = distinct[np.append(True, apart)], np.append(0, np.cumsum(apart))[index]
    multiples = np.diff(lines) / np.diff(lines).min(initial=np.inf)
    if not np.allclose(multiples, multiples.round(), atol=0.05) or multiples.sum() > 2 * len(lines):
        return lines, index
    # A whole line may have been left out for having no valid vector.
    places = np.append(0, np.cumsum(multiples.round())).astype(int)
    return np.interp(np.arange(places[-1] + 1), places, lines), places[index]


def _on_grid(columns: dict[str, Variable]) -> dict[str, Variable]:
    axes: dict[str, Variable] = {name: columns.pop(name) for name in ("time", "y", "x") if name in columns}
    for name, axis in axes.items():
        if not (finite := np.isfinite(axis.load())).all():
            raise InputError(f"row {finite.argmin() + 1} of its numbers has no {name}")
    found = [
        np.unique(axis.load(), return_inverse=True) if name == "time" else _grid_lines(axis.load())
        for name, axis in axes.items()
    ]
    lines, index = zip(*found, strict=True)
    shape, count = tuple(map(len, lines)), len(index[0])
    if min(shape[-2:]) < 2 or count < max(SPARSEST_GRID * np.prod(shape, dtype=float), 1.5 * max(shape[-2:])):
        raise InputError("its x and y do not form a grid; if they are other columns, name them all with --columns")
    if len(np.unique(np.ravel_multi_index(index, shape))) < count:
        raise InputError("a point appears twice, so it is not one plane; several frames need a column named time")
    variables = {
        name: Variable.of(line, (name,), **axis.attrs) for (name, axis), line in zip(axes.items(), lines, strict=True)
    }
    for name, column in columns.items():
        grid = np.full(shape, np.nan)
        grid[index] = column.load()
        variables[name] = Variable.of(grid, tuple(axes), **column.attrs)
    return variables
