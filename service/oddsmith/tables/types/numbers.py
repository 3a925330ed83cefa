"""Cells as numbers, however they are written."""

import math
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.tables.columns import DecimalMark, Mask, Spelling, Values
from oddsmith.tables.table import Cells, Table
from oddsmith.tables.types.cells import PLAIN, Fault, Reading, found, mask, nested_faults, scalars, setting, trimmed

MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?|zł|Kč)"
_UNIT = r"(?:[%‰℃℉]|mm Hg|m[23]|[°µμA-Za-z][A-Za-z²³]{0,11}(?:/[0-9µμA-Za-z²³^]{1,8}){0,2})"
_DIGITS = r"(?:[0-9][0-9.,' ]*[0-9]|[0-9]|[.,][0-9]+)\.?(?:[eE][+-]?[0-9]+)?"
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
_DECIMAL_COMMA = Spelling(decimal=",")


class _Figures(NamedTuple):
    """Cells read without their units."""

    values: Values
    undecided: Mask
    decimal: DecimalMark | None
    grouped: bool


def looks_like_number(text: str) -> bool:
    return _NUMBER_LIKE.match((text if text.isascii() else text.translate(_TRANSLATION)).strip()) is not None


def parse_numbers(
    table: Table, name: str, known: Spelling | None = None, decimal: DecimalMark | None = None
) -> Reading:
    """Read a column as numbers. `known` is what training settled, and None in training itself."""
    cells = scalars(table, name)
    if cells.series.dtype.is_numeric():
        return _from_numeric(table, name, cells)
    decimal = decimal or table.options.decimal
    text = cells.series.cast(pl.String)
    reading = _from_plain_text(table, text, known, decimal)
    if reading is None:
        text = trimmed(text)
        reading = _from_plain_text(table, text, known, decimal) or _parse_text(table, name, text, known, decimal)
    return reading._replace(faults=nested_faults(cells) + reading.faults)


def _from_numeric(table: Table, name: str, cells: Cells) -> Reading:
    """The column as one array: a view, where it is one already."""
    series = cells.series
    floats = series if isinstance(series.dtype, pl.Float64) else series.cast(pl.Float64)
    values = floats.to_numpy()
    if cells.as_written and (floats is not series or series.has_nulls()):
        # The file's text can be read again, so the table need not hold this column beside its copy.
        table.columns[name] = cells._replace(series=pl.Series(values))
    # A finite sum rules out NaN and infinity in one pass.
    return Reading(values, floats.null_count()) if math.isfinite(floats.sum()) else _checked(values)


def _from_plain_text(
    table: Table, text: pl.Series, known: Spelling | None, decimal: DecimalMark | None
) -> Reading | None:
    """The quick way through a column of bare digits, if its first cells leave no doubt of the decimal mark."""
    head = [cell for cell in text.head(20).to_list() if cell]
    spelling = PLAIN
    settled = decimal or (known.decimal if known else None)
    if settled != "." and any(_needs_comma(cell) for cell in head) and not text.str.contains(".", literal=True).any():
        text, spelling = text.str.replace(",", ".", literal=True), _DECIMAL_COMMA
    elif not _points_are_decimal(table, head, known, decimal):
        return None
    floats = text.cast(pl.Float64, strict=False)
    return _checked(floats.to_numpy(), (), spelling) if floats.null_count() == text.null_count() else None


def _checked(values: Values, faults: tuple[Fault, ...] = (), spelling: Spelling = PLAIN) -> Reading:
    infinite = Fault(np.isinf(values), "is infinite", "Give a finite number, or leave the cell empty.")
    return Reading(values, int(np.count_nonzero(np.isnan(values))), faults + found(infinite), spelling)


def _points_are_decimal(table: Table, head: list[str], known: Spelling | None, decimal: DecimalMark | None) -> bool:
    """Whether `1.234`, in a column of plain numbers, needs no second thought."""
    if decimal:
        return decimal == "."
    if known and known.decimal == ",":
        return False
    return any(map(_NEEDS_POINT.fullmatch, head)) or not _has_decimal_commas(table)


def _needs_comma(cell: str) -> bool:
    """Whether only a decimal comma explains this cell."""
    return "," in cell and re.match(_WITH_COMMA, cell) is not None and not re.match(_WITH_POINT, cell)


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal_commas is None:
        texts = (
            cells.series for cells in table.columns.values() if not cells.typed and cells.series.dtype == pl.String
        )
        heads = (cell for text in texts for cell in text.head(200).to_list() if cell and "," in cell)
        table.decimal_commas = any(_needs_comma(cell.strip()) for cell in heads)
    return table.decimal_commas


def _parse_text(
    table: Table, name: str, text: pl.Series, known: Spelling | None, decimal: DecimalMark | None
) -> Reading:
    digits, units = _undress(text)
    values, undecided, decimal, grouped = _figures(table, digits, known, decimal)
    readable = ~np.isnan(values)
    unit, foreign, percents = _settle_unit(units, readable, known)
    percent = table.options.percent or (known.percent if known else None)
    if percent == "fraction":
        values[percents] /= 100
    as_labels = ", or set " + setting(name, '"type": "category"') + " if the values are labels"
    remedy = f"Correct it or leave it empty{'' if known else as_labels}."
    as_percent = 'Set `percent` to "points" to read 5% as 5, or to "fraction" to read it as 0.05.'
    faults = found(
        Fault(mask(text.is_not_null()) & ~readable, "is not a number", remedy),
        Fault(foreign, f"is not in the column's unit ({unit or 'none'})", remedy),
        Fault(undecided, "could have a decimal mark or a thousands separator", 'Set `decimal` to "." or ",".', True),
        Fault(percents & (percent is None), "is a percentage", as_percent, True),
    )
    stored = decimal if grouped or decimal == "," else None
    spelling = Spelling(decimal=stored, grouped=grouped, unit=unit, percent=percent if unit == "%" else None)
    return _checked(values, faults, spelling)


def _undress(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Each cell's signed digits, and the currency or unit beside them, if any cell has one."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text, None
    parts = text.str.replace_many(_LOOKALIKES).str.extract_groups(_DECORATED).struct.unnest()
    signs = pl.concat_str("open", "sign", "inner", "minus", "shut", "close", ignore_nulls=True)
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    undressed = parts.select(digits=sign + pl.col("digits"), unit=pl.concat_str("prefix", "suffix", ignore_nulls=True))
    return undressed["digits"], undressed["unit"]


def _figures(table: Table, digits: pl.Series, known: Spelling | None, stated: DecimalMark | None) -> _Figures:
    """Most cells can be read in one way only. For `1,234` and `1.234`, the option, the column or training decides."""
    with_point, with_comma = (mask(digits.str.contains(grammar)) for grammar in (_WITH_POINT, _WITH_COMMA))
    points, commas = (mask(digits.str.contains(mark, literal=True)) for mark in ".,")
    need_point, need_comma = with_point & ~with_comma, with_comma & ~with_point
    either = with_point & with_comma & (points | commas)
    trained = known or PLAIN
    decimal = stated or _commoner_mark(need_point, need_comma) or trained.decimal

    # A point groups thousands only where points are seen to: beside 1,5 alone, 1.234 may be a decimal all the same.
    points_group = bool(stated or (need_comma & points).any()) or (trained.decimal == "," and trained.grouped)
    if stated:
        undecided = np.zeros_like(either)
    elif trained.decimal not in (None, decimal):
        undecided = either & (commas | points_group)
    else:
        doubtful_points = decimal != "." and not points_group and (need_comma.any() or _has_decimal_commas(table))
        undecided = either & ((commas & (decimal is None)) | (points & doubtful_points))

    by_comma = need_comma | (either & (decimal == ",") & (commas | points_group))
    values = _as_floats(digits, by_comma, with_point & ~by_comma)
    if stated or known is None:
        values[need_point if decimal == "," else need_comma] = np.nan
    grouped = (by_comma & points) if decimal == "," else (with_point & commas)
    return _Figures(values, undecided, decimal, bool(grouped.any()))


def _commoner_mark(need_point: Mask, need_comma: Mask) -> DecimalMark | None:
    points, commas = np.count_nonzero(need_point), np.count_nonzero(need_comma)
    if not points and not commas:
        return None
    return "," if commas > points else "."


def _as_floats(digits: pl.Series, by_comma: Mask, by_point: Mask) -> Values:
    values = np.full(len(digits), np.nan)
    for rows, decimal, thousands in ((by_comma, ",", "."), (by_point, ".", ",")):
        if rows.any():
            bare = digits.filter(rows).str.replace_many([thousands, " ", "'", decimal], ["", "", "", "."])
            values[rows] = bare.cast(pl.Float64, strict=False).to_numpy()
    return values


def _settle_unit(units: pl.Series | None, readable: Mask, known: Spelling | None) -> tuple[str | None, Mask, Mask]:
    """The column's unit, the numbers that are in another, and the percentages."""
    if units is None:
        return None, np.zeros_like(readable), np.zeros_like(readable)
    by_use = units.filter(readable).value_counts().sort("count", "unit", descending=True)["unit"].to_list()
    currencies = [unit for unit in by_use if re.fullmatch(_CURRENCY, unit)]
    if known is None:
        unit = next(iter(by_use), None) or next(iter(currencies), None)
        allowed = [unit] if unit and unit not in currencies else ["", unit or ""]
    else:
        unit = known.unit
        allowed = ["", unit] if unit else ["", "%", *currencies]
    foreign = readable & ~mask(units.is_in(allowed))
    return unit, foreign, readable & ~foreign & mask(units == "%")
