"""Small steps on cells of text."""

import math
import re

import numpy as np
import polars as pl

from oddsmith.tables.columns import MISSING, Codes, Mask

SAMPLE = 64
"""The cells that tell which readings of a column are worth trying."""

_WHOLE = re.compile(r"([+-]?[0-9]{1,300})(?:,0{1,2}|\.0*)?")
_FRACTIONAL = re.compile(r"[+-]?(?:[0-9]*\.[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+|[0-9]+(?=[eE]))(?:[eE][+-]?[0-9]+)?")


def simplest(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def number_in(text: str) -> int | float | None:
    """The number that a label spells plainly."""
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _FRACTIONAL.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
        return simplest(number)
    return None


def mask(flags: pl.Series) -> Mask:
    return flags.fill_null(False).to_numpy()


def spread(text: pl.Series) -> list[str]:
    """A sample from all over the column."""
    step = len(text) // SAMPLE | 1  # Odd, so that rows which alternate are both seen.
    return text.gather_every(step).to_list() if step > 32 else text.to_list()[::step]


def as_text(series: pl.Series) -> pl.Series:
    """Each cell as a CSV would hold it."""
    if isinstance(series.dtype, pl.Datetime):
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return series.cast(pl.String)


def is_dictionary(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Categorical | pl.Enum)


def distinct(text: pl.Series) -> tuple[pl.Series, Codes]:
    """A text column's distinct cells, and each row's position among them (MISSING for a null)."""
    encoded = text if is_dictionary(text) else text.cast(pl.Categorical(pl.Categories.random()))
    assert isinstance(encoded.dtype, pl.Categorical | pl.Enum)
    categories = encoded.dtype.categories
    entries = categories if isinstance(categories, pl.Series) else categories.to_series()
    codes = encoded.to_physical().cast(pl.Int32)
    positions = (codes.fill_null(MISSING) if codes.has_nulls() else codes).to_numpy()
    if encoded is not text:
        return entries.head(int(positions.max(initial=MISSING)) + 1), positions
    # A dictionary from elsewhere may have entries that this column does not use.
    used = np.zeros(len(entries) + 1, bool)
    used[positions] = True
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    renumbered[MISSING] = MISSING
    return entries.filter(used[:-1]), renumbered.take(positions)
