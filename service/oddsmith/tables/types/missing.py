"""The ways to write a missing value: those that everyone uses, and those that a user lists."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import Values
from oddsmith.tables.table import tidy
from oddsmith.tables.types.text import number_in
from oddsmith.tables.types.times import seconds_of

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "+nan", "-nan", "null", "none", "?", ".", "#n/a", "#na", "<na>", "nat", "\\n"}
)
"""In lower case, the ways to write a missing number, date or boolean. Among text, all but `NA` are levels."""
NA = "NA"

_CODE = re.compile("[A-Z]{2,3}|EMEA|APAC|APJC|AMER|LATAM|MENA|ASEAN|DACH")
_SHORT_WORDS = frozenset({"YES", "NO", "LOW", "MED", "MID", "BAD", "OK", "OLD", "NEW", "ON", "OFF"})


@dataclass(frozen=True)
class Markers:
    """A list of `missing_values`. Text matches in any letter case, and a number in any spelling."""

    texts: frozenset[str] = frozenset()
    numbers: frozenset[float] = frozenset()

    @classmethod
    def of(cls, listed: Iterable[Label]) -> Self:
        texts = frozenset(tidy(label_text(marker)).lower() for marker in listed)
        return cls(texts, frozenset(number for text in texts if (number := number_in(text)) is not None))

    def __bool__(self) -> bool:
        return bool(self.texts)

    def __contains__(self, cell: Label) -> bool:
        text = tidy(label_text(cell)).lower()
        return text in self.texts or (bool(self.numbers) and number_in(text) in self.numbers)

    def blank_text(self, text: pl.Series) -> pl.Series:
        if not self:
            return text
        cells = text.str.replace_all("[\u00a0\u202f]", " ").str.strip_chars().str.to_lowercase()
        return text.set(cells.is_in(list(self.texts)).fill_null(False), None)

    def values(self, *, clock: bool) -> list[float]:
        """The numbers that are missing, also as single precision holds them, and for a `clock` the times."""
        with np.errstate(over="ignore"):
            values = [float(number) for number in self.numbers]
            # Two long integers may share a float32, but a fraction is one code.
            values += [float(np.float32(value)) for value in values if value % 1]
        if clock and self.texts:
            values += seconds_of(pl.Series(list(self.texts))).tolist()
        return sorted(set(filter(math.isfinite, values)))


def blanked(values: Values, markers: Sequence[float]) -> Values:
    """With NaN for each of these."""
    marked = np.isin(values, markers) if markers else None
    return np.where(marked, np.nan, values) if marked is not None and marked.any() else values


def trimmed(text: pl.Series) -> pl.Series:
    """Text without outer spaces, and with null for each usual way to write a missing value."""
    cell = pl.first().str.strip_chars()
    marker = cell.str.len_bytes().le(4) & cell.str.to_lowercase().is_in(list(MISSING_MARKERS))
    return text.to_frame("cell").select(pl.when(~marker).then(cell)).to_series()


def na_is_missing(texts: Collection[str]) -> bool:
    """Whether `NA` among these levels is R's missing value, and not North America, Namibia or a spelling of `Na`."""
    others = set(texts) - {NA, ""}
    if others & {"Na", "na", "nA"}:
        return False
    # Beside single letters, as among blood groups and compass points, pairs of letters are no country codes.
    if any(len(text) == 1 and text.isupper() for text in others):
        return True
    codes = [text for text in others - _SHORT_WORDS if _CODE.fullmatch(text)]
    return not codes or 2 * len(codes) < len(others)
