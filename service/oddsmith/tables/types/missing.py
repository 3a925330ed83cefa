"""The ways to write a missing value: those that everyone uses, and those that a user lists."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import Feature, Mask, Values
from oddsmith.tables.table import tidy
from oddsmith.tables.types.text import mask, number_in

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

    def in_text(self, text: pl.Series) -> Mask:
        cells = text.str.replace_all("[\u00a0\u202f]", " ").str.strip_chars().str.to_lowercase()
        return mask(cells.is_in(list(self.texts)))

    def blank_text(self, text: pl.Series) -> pl.Series:
        return text.set(pl.Series(self.in_text(text)), None) if self else text

    def blank_numbers(self, values: Values, *, single_precision: bool = False) -> Values:
        if not self.numbers:
            return values
        with np.errstate(over="ignore"):
            codes = np.array(list(map(float, self.numbers))).astype(np.float32 if single_precision else np.float64)
        marked = np.isin(values, codes)
        return np.where(marked, np.nan, values) if marked.any() else values


class CodedNumbers:
    """The features that have numbers among their `missing_values`, by their column in `Rows.numbers`."""

    def __init__(self, features: Iterable[Feature]) -> None:
        measures = (feature for feature in features if feature.type != "category")
        markers = (Markers.of(feature.missing_values if feature.type == "number" else ()) for feature in measures)
        self._coded = [(column, each) for column, each in enumerate(markers) if each.numbers]

    def blank(self, numbers: Values) -> Values:
        """The matrix with NaN for each code."""
        if self._coded:
            numbers = numbers.copy()
        for column, markers in self._coded:
            numbers[:, column] = markers.blank_numbers(numbers[:, column])
        return numbers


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
