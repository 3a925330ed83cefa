"""How numbers are written: signs, units, decimal marks and groups of thousands."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from oddsmith.tables.columns import DecimalMark, Mask, Values
from oddsmith.tables.types.text import mask

MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?|zł|Kč)"
_UNIT = r"(?:[%‰℃℉]|mm Hg|m[23]|[°µμA-Za-z][A-Za-z²³]{0,11}(?:/[0-9µμA-Za-z²³^]{1,8}){0,2})"
_DIGITS = r"(?:[0-9][0-9.,' ]*[0-9]|[0-9]|[.,][0-9]+)[.,]?(?:[eE][+-]?[0-9]+)?"
_DECORATED = (
    rf"^(?P<open>\()?(?P<sign>[+-])? ?(?P<prefix>{_CURRENCY})? ?(?P<inner>[(+-])?(?P<digits>{_DIGITS})"
    rf"(?P<minus>-)?(?P<shut>\))? ?(?P<suffix>{_CURRENCY}|{_UNIT})?(?P<close>\))?$"
)
_NUMBER_LIKE = re.compile(_DECORATED)
_LOOKALIKES = dict(zip("−–\u00a0\u202f\u2009’０１２３４５６７８９．，－％", "--   '0123456789.,-%", strict=True))
_TRANSLATION = str.maketrans(_LOOKALIKES)


def _grammar(decimal: str, thousands: str) -> str:
    western = rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    return rf"^[+-]?(?:(?:[0-9]+|{western}|{indian})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


_WITH_POINT = _grammar(r"\.", ",")
_WITH_COMMA = _grammar(",", r"\.")
_NEEDS_POINT = re.compile(rf"(?!{MAYBE_THOUSANDS.pattern}$)[^.]*\..*")


def looks_like_number(text: str) -> bool:
    return _NUMBER_LIKE.match((text if text.isascii() else text.translate(_TRANSLATION)).strip()) is not None


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def needs_point(cell: str) -> bool:
    """Whether this plain number has a point that cannot be one between thousands."""
    return _NEEDS_POINT.fullmatch(cell) is not None


def needs_comma(cell: str) -> bool:
    """Whether only a decimal comma explains this cell."""
    return "," in cell and re.match(_WITH_COMMA, cell) is not None and not re.match(_WITH_POINT, cell)


def unmistakable(number: str) -> str:
    """A true number's text for a column of text, in which `1.234` could be read as thousands."""
    return f"{number}0" if MAYBE_THOUSANDS.fullmatch(number) else number


def split_units(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Each cell's signed digits, and the currency or unit beside them, if any cell has one."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text, None
    parts = text.str.replace_many(_LOOKALIKES).str.extract_groups(_DECORATED).struct.unnest()
    signs = pl.concat_str("open", "sign", "inner", "minus", "shut", "close", ignore_nulls=True)
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    undressed = parts.select(digits=sign + pl.col("digits"), unit=pl.concat_str("prefix", "suffix", ignore_nulls=True))
    return undressed["digits"], undressed["unit"]


@dataclass(frozen=True)
class Numerals:
    """Cells of signed digits, sorted by what their points and commas can mean."""

    digits: pl.Series
    readable: Mask
    need_point: Mask
    """Such as `2.5` and `1,234.5`."""
    need_comma: Mask
    """Such as `2,5` and `1.234,5`."""
    open_point: Mask
    """Such as `1.234`, whose point may be a decimal mark or group thousands."""
    open_comma: Mask
    """Such as `1,234`."""
    comma_groups: Mask
    """Such as `1,234.5` and `1,234,567`, which only commas between thousands explain."""
    point_groups: Mask

    @classmethod
    def of(cls, digits: pl.Series) -> Self:
        with_point = mask(digits.str.contains(_WITH_POINT))
        with_comma = mask(digits.str.contains(_WITH_COMMA))
        points = mask(digits.str.contains(".", literal=True))
        commas = mask(digits.str.contains(",", literal=True))
        need_point = with_point & ~with_comma
        need_comma = with_comma & ~with_point
        either = with_point & with_comma
        return cls(
            digits,
            readable=with_point | with_comma,
            need_point=need_point,
            need_comma=need_comma,
            open_point=either & points,
            open_comma=either & commas,
            comma_groups=need_point & commas,
            point_groups=need_comma & points,
        )

    def commoner_mark(self) -> DecimalMark | None:
        points = np.count_nonzero(self.need_point)
        commas = np.count_nonzero(self.need_comma)
        if not points and not commas:
            return None
        return "," if commas > points else "."

    def undecided(self, decimal: DecimalMark | None, *, grouped: bool) -> Mask:
        """The cells that this convention leaves open. Beside `1,5` alone, `1.234` may be a decimal all the same."""
        if decimal is None:
            return self.open_comma
        return self.open_point & (decimal == "," and not grouped)

    def values(self, decimal: DecimalMark | None, *, grouped: bool) -> Values:
        """Each cell in the one way that it can be read, else by the convention. NaN for what is no number."""
        by_comma = self.need_comma
        if decimal == ",":
            by_comma = by_comma | self.open_comma | (self.open_point & grouped)
        values = np.full(len(self.digits), np.nan)
        for rows, mark, thousands in ((by_comma, ",", "."), (self.readable & ~by_comma, ".", ",")):
            if rows.any():
                bare = self.digits.filter(rows).str.replace_many([thousands, " ", "'", mark], ["", "", "", "."])
                values[rows] = bare.cast(pl.Float64, strict=False).to_numpy()
        return values
