"""Finding the header and the rows of numbers in text, however it was saved."""

import csv
import io
import re
import statistics
from typing import NamedTuple

import numpy as np
import pandas

from turbjax.errors import InputError

MISSING = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"]
_NUMBER = r"[-+]?((\d+({0}\d+)?|\d+\.|{0}\d+)(e[-+]?\d+)?|inf(inity)?)"
_VALUES = {
    decimal: re.compile("|".join([_NUMBER.format(re.escape(decimal)), *MISSING]), re.IGNORECASE | re.ASCII)
    for decimal in ".,"
}


class Punctuation(NamedTuple):
    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        line = line.replace("\t", " ").strip() if self.separator == " " else line
        return [field.strip() for field in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))]

    def is_value(self, field: str) -> bool:
        """Whether it is a number, or says that one is missing."""
        return bool(_VALUES[self.decimal].fullmatch(field))

    def likeness(self, line: str) -> float:
        """The share of its fields that are values, if that is enough for a row of data; otherwise 0."""
        if self.separator != " " and self.separator not in line:
            return 0.0
        fields = self.split(line)
        values = [field for field in fields if self.is_value(field)]
        words, numbers = len(fields) - len(values), sum(map(bool, values))
        return len(values) / len(fields) if len(values) >= 3 and numbers > words else 0.0


PUNCTUATIONS = [Punctuation(separator, decimal) for separator in ";\t|, " for decimal in ".,"]


class Rows(NamedTuple):
    header: list[str]
    numbers: np.ndarray
    punctuation: Punctuation


def parse(lines: list[str], first_line: int = 1) -> Rows:
    """Split `lines` into a header and a rectangle of numbers.

    Empty rows and comments among the numbers are skipped. A column of words comes out as NaN.
    """
    filled = [(number, line) for number, line in enumerate(lines, first_line) if line.strip(' \t,;|"')]
    probes = [line for _, line in filled[:: -max(1, len(filled) // 12)]]
    punctuation = max(PUNCTUATIONS, key=lambda each: sum(map(each.likeness, probes)))
    typical = [punctuation.split(line) for line in probes if punctuation.likeness(line)]
    if not typical:
        raise InputError("it has no rows of three or more plain numbers")
    width = statistics.mode(map(len, typical))
    columns = zip(*(fields for fields in typical if len(fields) == width), strict=True)
    numeric = [any(field and punctuation.is_value(field) for field in column) for column in columns]

    def starts_data(line: str) -> bool:
        return bool(punctuation.likeness(line)) and len(punctuation.split(line)) >= width - 1

    start = next(index for index, (_, line) in enumerate(filled) if starts_data(line))
    body = [(number, line) for number, line in filled[start:] if not line.startswith(("# ", "%"))]
    try:
        numbers = _convert([line for _, line in body], punctuation, numeric)
    except (ValueError, TypeError) as error:
        _blame(body, punctuation, numeric)
        raise InputError(f"its numbers cannot be read: {error}") from error
    # A short row comes out as missing values, so only rows that end in one need a closer look.
    last = np.flatnonzero(numeric).max(initial=0)
    _blame([body[0], *(body[row] for row in np.flatnonzero(np.isnan(numbers[:, last])))], punctuation, numeric)
    return Rows([line for _, line in filled[:start]], numbers, punctuation)


def _convert(lines: list[str], punctuation: Punctuation, numeric: list[bool]) -> np.ndarray:
    table = pandas.read_csv(
        io.StringIO("\n".join(lines)),
        sep=r"\s+" if punctuation.separator == " " else punctuation.separator,
        decimal=punctuation.decimal,
        header=None,
        dtype={column: float if is_numeric else str for column, is_numeric in enumerate(numeric)},
        na_values=[spell(word) for word in MISSING for spell in (str.lower, str.upper, str.title)],
        skipinitialspace=True,
    )
    if table.shape != (len(lines), len(numeric)):
        raise ValueError("its rows differ in length, or a quotation mark is not closed")
    for column in np.flatnonzero(np.logical_not(numeric)):
        table[column] = pandas.to_numeric(table[column].str.replace(punctuation.decimal, "."), errors="coerce")
    return table.to_numpy(float)


def _blame(body: list[tuple[int, str]], punctuation: Punctuation, numeric: list[bool]) -> None:
    """Raise for the first line that is not a whole row of numbers."""
    for number, line in body:
        fields = punctuation.split(line)
        for field, is_numeric in zip(fields, numeric, strict=False):
            if is_numeric and not punctuation.is_value(field):
                raise InputError(f"line {number} has {field[:40]!r} where a number belongs")
        if len(fields) != len(numeric):
            raise InputError(f"line {number} has {len(fields)} values, and the other rows have {len(numeric)}")
