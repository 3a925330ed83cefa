"""Cells as numbers, however they are written."""

import math
import re

import numpy as np
import polars as pl

from oddsmith.tables.cells import PLAIN, Fault, Reading, found, mask, nested_faults, scalars, setting, trimmed
from oddsmith.tables.columns import DecimalMark, Mask, Spelling, Values
from oddsmith.tables.table import Table

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč)"
_UNIT = r"(?:%|[°µμA-Za-z][A-Za-z/²³]{0,11}(?:/m2)?)"
_DIGITS = r"(?:[0-9][0-9.,' ]*[0-9]|[0-9]|[.,][0-9]+)\.?(?:[eE][+-]?[0-9]+)?"
_DECORATED = (
    rf"^(?P<open>\()?(?P<sign>[+-])? ?(?P<prefix>{_CURRENCY})? ?(?P<inner>[(+-])?(?P<digits>{_DIGITS})"
    rf"(?P<minus>-)?(?P<shut>\))? ?(?P<suffix>{_CURRENCY}|{_UNIT})?(?P<close>\))?$"
)
_LOOKALIKES = {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'"}
_MULTIPLIERS = ["k", "K", "M", "B", "bn", "mn", "thousand", "million", "billion", "e", "E"]
_NUMBER_LIKE = re.compile(_DECORATED)
_TRANSLATION = str.maketrans(_LOOKALIKES)


def _grammar(decimal: str, thousands: str) -> str:
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+|[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    )
    return rf"^[+-]?(?:(?:[0-9]+|{grouped})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


_WITH_POINT = _grammar(r"\.", ",")
_WITH_COMMA = _grammar(",", r"\.")
_ONLY_WITH_COMMA = r"^[+-]?(?:[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})|0,[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+)$"
MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")


def looks_like_number(text: str) -> bool:
    return _NUMBER_LIKE.match(text.translate(_TRANSLATION).strip()) is not None


def is_currency(unit: str | None) -> bool:
    return re.fullmatch(_CURRENCY, unit or "") is not None


def parse_numbers(
    table: Table, name: str, known: Spelling | None = None, decimal: DecimalMark | None = None
) -> Reading:
    """Read a column as numbers. `known` is what training settled, and None in training itself."""
    cells = scalars(table, name)
    series = cells.series
    if series.dtype.is_numeric():
        values = series.to_numpy() if isinstance(series.dtype, pl.Float64) else series.cast(pl.Float64).to_numpy()
        if series.n_chunks() > 1 and isinstance(series.dtype, pl.Float64):
            # The table gives up its chunks for the joined copy, so that memory never holds both.
            table.columns[name] = cells._replace(series=pl.Series(values))
        return _checked(values)
    text = series.cast(pl.String)
    decimal = decimal or table.options.decimal
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count() and _points_are_decimal(table, text, known, decimal):
        return _checked(values.to_numpy())
    reading = _parse_text(table, name, text, known, decimal)
    return reading._replace(faults=nested_faults(cells) + reading.faults)


def _checked(values: Values, faults: tuple[Fault, ...] = (), spelling: Spelling = PLAIN) -> Reading:
    """Count missing cells and find infinite ones; a finite sum of squares rules out both in one pass."""
    if math.isfinite(np.vdot(values, values)):
        return Reading(values, 0, faults, spelling)
    infinite = Fault(np.isinf(values), "is infinite", "Give a finite number, or leave the cell empty.")
    return Reading(values, int(np.count_nonzero(np.isnan(values))), faults + found(infinite), spelling)


def _points_are_decimal(table: Table, text: pl.Series, known: Spelling | None, decimal: DecimalMark | None) -> bool:
    """Whether `1.234` in a column of plain numbers needs no second thought."""
    if decimal:
        return decimal == "."
    first = next((cell for cell in text.head(20) if cell and "." in cell), None)
    if first and not MAYBE_THOUSANDS.fullmatch(first):
        return True
    return not (known and known.decimal == ",") and not has_decimal_commas(table)


def has_decimal_commas(table: Table) -> bool:
    if table.decimal_commas is None:
        heads = (cells.series.head(200) for cells in table.columns.values() if cells.series.dtype == pl.String)
        pattern = re.compile(_ONLY_WITH_COMMA)
        columns = ([cell.strip() for cell in head.to_list() if cell and "," in cell] for head in heads)
        table.decimal_commas = any(any(map(pattern.match, commas)) for commas in columns)
    return table.decimal_commas


def _parse_text(
    table: Table, name: str, text: pl.Series, known: Spelling | None, decimal: DecimalMark | None
) -> Reading:
    text = trimmed(text)
    digits, units = _undress(text)
    with_point, with_comma = mask(digits.str.contains(_WITH_POINT)), mask(digits.str.contains(_WITH_COMMA))
    commas, points = (mask(digits.str.contains(mark, literal=True)) for mark in ",.")
    either = with_point & with_comma & (commas | points)
    decimal = decimal or _settle_mark(with_point & ~with_comma, with_comma & ~with_point)
    if decimal is None and known and (known.grouped or not points.any()):
        decimal = known.decimal
    undecided = np.zeros_like(either) if decimal else either & (commas | (known is None and has_decimal_commas(table)))

    readable = with_comma if decimal == "," else with_point
    thousands = "." if decimal == "," else ","
    bare = digits.str.replace_many([thousands, " ", "'", decimal or "."], ["", "", "", "."])
    values = bare.cast(pl.Float64, strict=False).to_numpy(writable=True)
    values[~readable] = np.nan

    unit, foreign = _settle_unit(units, readable, known)
    percents = mask(units == "%") & readable & ~foreign
    percent = table.options.percent or (known.percent if known else None)
    if percent == "fraction":
        values[percents] /= 100
    remedy = "Correct it or leave it empty"
    remedy += "." if known else ", or set " + setting(name, '"type": "category"') + " if the values are labels."
    faults = found(
        Fault(mask(text.is_not_null()) & ~readable, "is not a number", remedy),
        Fault(foreign, "is not in the column's unit", remedy),
        Fault(undecided, "could have a decimal mark or a thousands separator", 'Set `decimal` to "." or ",".', True),
        Fault(percents & (percent is None), "is a percentage", _PERCENT_REMEDY, True),
    )
    grouped = bool(((points if decimal == "," else commas) & readable).any())
    spelling = Spelling(
        decimal=decimal if grouped or decimal == "," else None,
        grouped=grouped,
        unit=unit,
        percent=percent if unit == "%" else None,
    )
    return _checked(values, faults, spelling)


_PERCENT_REMEDY = 'Set `percent` to "points" to read 5% as 5, or to "fraction" to read it as 0.05.'


def _undress(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's signed digits, and the currency or unit beside them ("" for none)."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text, pl.repeat("", len(text), eager=True)
    parts = text.str.replace_many(_LOOKALIKES).str.extract_groups(_DECORATED).struct.unnest()
    part = {name: pl.col(name).fill_null("") for name in parts.columns}
    signs = pl.concat_str(part["open"], part["sign"], part["inner"], part["minus"], part["shut"], part["close"])
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    unit = part["prefix"] + part["suffix"]
    undressed = parts.select(
        digits=pl.when(~part["suffix"].is_in(_MULTIPLIERS)).then(sign + pl.col("digits")), unit=unit
    )
    return undressed["digits"], undressed["unit"]


def _settle_mark(need_point: Mask, need_comma: Mask) -> DecimalMark | None:
    """The decimal mark that most of the cells that can tell call for."""
    points, commas = np.count_nonzero(need_point), np.count_nonzero(need_comma)
    if not points and not commas:
        return None
    return "," if commas > points else "."


def _settle_unit(units: pl.Series, readable: Mask, known: Spelling | None) -> tuple[str | None, Mask]:
    """The column's unit, and the numbers that are in another."""
    counts = units.filter(readable).alias("unit").value_counts().sort("count", "unit", descending=True)
    by_use = counts["unit"].to_list()
    currencies = [unit for unit in by_use if is_currency(unit)]
    if known is None:
        unit = by_use[0] if by_use and by_use[0] else next(iter(currencies), None)
        allowed = [unit] if unit and not is_currency(unit) else ["", unit or ""]
    else:
        unit = known.unit
        allowed = ["", unit] if unit else ["", "%", *currencies[:1]]
    return unit, readable & ~mask(units.is_in(allowed))
