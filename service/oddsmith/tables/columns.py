"""Typed columns: what reading a table yields, and all that a model sees of it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import FiniteFloat

from oddsmith.schemas import Answer, Label, omitted

MISSING = -1
"""The code of an empty cell in a category."""
UNSEEN = -2
"""The code of a level that training did not see."""
POOLED = "(other)"
"""The level that stands for all those rarer than `min_count`."""

ColumnType = Literal["number", "category", "date"]
DecimalMark = Literal[".", ","]
Percent = Literal["points", "fraction"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Values = NDArray[Any]
Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]
Extent = tuple[float, float]
"""The least and the greatest of some numbers."""


class Spelling(Answer):
    """What a cell such as `1,234`, `5%` or `01/02/2024` means in one column."""

    decimal: DecimalMark | None = omitted()
    """The decimal mark."""
    grouped: bool = omitted(False)
    """Whether the other mark separated thousands."""
    whole: bool = omitted(False)
    """Whether plain numbers were all whole and ran into thousands, which leaves a later `1.234` in doubt."""
    unit: str | None = omitted()
    """The currency or unit beside the numbers."""
    percent: Percent | None = omitted()
    """Whether `5%` is 5 (`points`) or 0.05 (`fraction`)."""
    clock: bool = omitted(False)
    """Whether the numbers are seconds, which a cell may write as a time such as `08:30`."""
    date_order: DateOrder | None = omitted()
    """The order of day, month and year."""
    format: str | None = omitted()
    """The `strftime` pattern of the dates."""


class Feature(Answer):
    """A column as training found it, which is how later tables are read."""

    name: str
    type: ColumnType
    levels: list[Label] = omitted([])
    """A category's levels; a cell's code is its level's position here."""
    pooled: list[Label] = omitted([])
    """Rare levels, which are read as the last of `levels`."""
    missing: int = 0
    """Empty cells in training."""
    missing_values: list[Label] = omitted([])
    """Cells that are read as missing, besides the usual ones."""
    spelling: Spelling = omitted(Spelling())
    """How training's text wrote the values, where that settles what a later cell means."""
    span: tuple[FiniteFloat, FiniteFloat] | None = omitted()
    """The first and last date of training, in days since 1970. A date beyond them is scored as the nearer one."""


class Dropped(Answer):
    """A column, or one term of it, that the model leaves out."""

    name: str
    reason: Literal["identifier", "free_text", "constant", "empty", "collinear", "not_selected"]
    detail: str


class Rows(NamedTuple):
    """Rows ready to score, as C-ordered matrices whose columns keep the order of their features."""

    numbers: NDArray[np.float64]
    codes: NDArray[np.int32]


@dataclass(frozen=True)
class Columns:
    """One array for each feature, which may be a read-only view of the caller's table.

    Numbers, and dates as days since 1970, are finite float64 or NaN for missing. Categories are int32 codes.
    """

    features: list[Feature]
    values: list[Values]
    rows: int

    def take(self, rows: NDArray[np.intp]) -> "Columns":
        return Columns(self.features, [column[rows] for column in self.values], len(rows))

    def block(self, start: int, stop: int) -> Rows:
        numbers = [column[start:stop] for column in self.values if column.dtype.kind == "f"]
        codes = [column[start:stop] for column in self.values if column.dtype.kind != "f"]
        count = min(stop, self.rows) - start
        return Rows(_matrix(numbers, count, np.float64), _matrix(codes, count, np.int32))


def _matrix(columns: list[Values], rows: int, dtype: type[np.generic]) -> Values:
    matrix = np.empty((rows, len(columns)), dtype)
    for position, column in enumerate(columns):
        matrix[:, position] = column
    return matrix
