"""Cells as numbers, however they are written."""

import math

import numpy as np
import polars as pl

from oddsmith.schemas import Notice
from oddsmith.tables.columns import DecimalMark, Extent, Mask, Spelling, Values
from oddsmith.tables.table import Table, quote
from oddsmith.tables.types.cells import PLAIN, Fault, RawColumn, Reading, found
from oddsmith.tables.types.missing import blanked, trimmed
from oddsmith.tables.types.numerals import Numerals, is_currency, needs_comma, needs_point, split_units
from oddsmith.tables.types.text import SAMPLE, mask, spread
from oddsmith.tables.types.times import counts_days, looks_like_time, may_lack_hours, seconds_of

_CACHED_ROWS = 65_536
"""So many stay in the cache from one pass to the next."""
_SET_DECIMAL = 'Set `decimal` to "." or ",".'
_CORRECT = "Correct it, or list it in `missing_values`"


def infer_numbers(column: RawColumn, decimal: DecimalMark | None = None) -> Reading:
    """Read a column in training, where the cells together settle a decimal mark and a unit."""
    reading = _infer(column, decimal or column.table.options.decimal)
    if reading.extent is None:
        reading = reading._replace(extent=_extent(reading.values, has_gaps=reading.missing > 0))
    if _has_whole_thousands(reading):
        reading = reading._replace(spelling=reading.spelling.model_copy(update={"whole": True}))
    return reading


def _extent(values: Values, *, has_gaps: bool) -> Extent:
    """NaN if there are no numbers, or a gap that was not expected."""
    if not len(values):
        return math.nan, math.nan
    least, greatest = (np.fmin, np.fmax) if has_gaps else (np.minimum, np.maximum)
    if len(values) <= _CACHED_ROWS:
        return float(least.reduce(values)), float(greatest.reduce(values))
    blocks = (values[start : start + _CACHED_ROWS] for start in range(0, len(values), _CACHED_ROWS))
    lows, highs = zip(*((least.reduce(block), greatest.reduce(block)) for block in blocks), strict=True)
    return float(least.reduce(lows)), float(greatest.reduce(highs))


def _has_whole_thousands(reading: Reading) -> bool:
    assert reading.extent is not None
    if reading.spelling.decimal or reading.spelling.clock or not max(map(abs, reading.extent)) >= 1000:
        return False
    return not any((np.floor(part) < part).any() for part in (reading.values[:SAMPLE], reading.values))


def _infer(column: RawColumn, stated: DecimalMark | None) -> Reading:
    series = _series(column, check_points=stated == ",")
    if series.dtype.is_numeric():
        clock = isinstance(column.cells.series.dtype, pl.Duration)
        spelling = Spelling(decimal=stated, clock=clock) if stated or clock else PLAIN
        return _from_numeric(column, series, spelling, measure=True)
    text = column.markers.blank_text(series.cast(pl.String))
    if plain := _infer_plain(column, text, stated):
        return plain
    text = trimmed(text)
    if plain := _infer_plain(column, text, stated):
        return plain
    sample = spread(text.drop_nulls())
    if 2 * sum(map(looks_like_time, sample)) > len(sample):
        return _infer_times(column, text)
    return _infer_decorated(column, text, stated)


def parse_numbers(column: RawColumn, known: Spelling) -> Reading:
    """Read each cell by itself, from what training settled and the request's options."""
    options = column.table.options
    spelling = known
    if options.decimal:
        spelling = spelling.model_copy(update={"decimal": options.decimal, "grouped": True})
    if options.percent:
        spelling = spelling.model_copy(update={"percent": options.percent})
    series = _series(column, check_points=spelling.decimal == "," or _doubts_points(spelling))
    if series.dtype.is_numeric():
        return _from_numeric(column, series, spelling)
    text = column.markers.blank_text(series.cast(pl.String))
    if plain := _parse_plain(column, text, spelling):
        return plain
    text = trimmed(text)
    return _parse_plain(column, text, spelling) or _parse_decorated(column, text, spelling)


def _doubts_points(spelling: Spelling) -> bool:
    return spelling.whole and spelling.decimal is None


def _series(column: RawColumn, *, check_points: bool) -> pl.Series:
    """A CSV's reader parses plain numbers ahead, taking every point for a decimal mark."""
    cells = column.cells
    return column.scalars(as_written=check_points and cells.from_text and cells.series.dtype.is_float())


def _from_numeric(column: RawColumn, series: pl.Series, spelling: Spelling, *, measure: bool = False) -> Reading:
    """The column as one array: a view, where it is one already. With `measure`, also its extent."""
    floats = series if isinstance(series.dtype, pl.Float64) else series.cast(pl.Float64)
    values = floats.to_numpy()
    if column.cells.as_written and (floats is not series or series.has_nulls()):
        # The file's text can be read again, so the table need not hold this column beside its copy.
        column.table.columns[column.name] = column.cells._replace(series=pl.Series(values))
    if not column.markers:
        gaps = floats.null_count()
        extent = _extent(values, has_gaps=False) if measure and not gaps else None
        # A finite extent or sum rules out NaN and infinity.
        if math.isfinite(sum(extent) if extent else floats.sum()):
            return Reading(values, gaps, (), spelling, extent)
    return _checked(column, _without_markers(column, values, spelling), spelling)


def _without_markers(column: RawColumn, values: Values, spelling: Spelling) -> Values:
    return blanked(values, column.markers.values(clock=spelling.clock)) if column.markers else values


def _checked(column: RawColumn, values: Values, spelling: Spelling, *faults: Fault) -> Reading:
    infinite = Fault(np.isinf(values), "is infinite", "Give a finite number, or leave the cell empty.")
    missing = int(np.count_nonzero(np.isnan(values)))
    return Reading(values, missing, column.source_faults() + found(*faults, infinite), spelling)


def _head(text: pl.Series) -> list[str]:
    return [cell for cell in text.head(20).to_list() if cell]


def _cast(column: RawColumn, text: pl.Series, spelling: Spelling) -> Reading | None:
    """The quick way through a column of bare digits and points. None if it has anything else."""
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() > text.null_count():
        return None
    return _checked(column, _without_markers(column, floats.to_numpy(), spelling), spelling)


def _cast_commas(column: RawColumn, text: pl.Series, spelling: Spelling) -> Reading | None:
    if text.str.contains(".", literal=True).any():
        return None
    return _cast(column, text.str.replace(",", ".", literal=True), spelling)


def _infer_plain(column: RawColumn, text: pl.Series, stated: DecimalMark | None) -> Reading | None:
    """Bare digits, if the option or the first cells leave no doubt of the decimal mark."""
    head = _head(text)
    if stated == "," or (stated is None and any(map(needs_comma, head))):
        return _cast_commas(column, text, Spelling(decimal=","))
    if stated:
        return _cast(column, text, Spelling(decimal="."))
    if any(map(needs_point, head)) or not _has_decimal_commas(column.table):
        return _cast(column, text, PLAIN)
    return None


def _parse_plain(column: RawColumn, text: pl.Series, spelling: Spelling) -> Reading | None:
    """Bare digits, if none of them is in doubt."""
    if spelling.decimal == ",":
        return _cast_commas(column, text, spelling)
    if _doubts_points(spelling) and text.str.contains(r"\.[0-9]{3}").any():
        return None
    if spelling.decimal is None and any(map(needs_comma, _head(text))):
        in_doubt = text.str.contains(",[0-9]{3}(?:$|[eE])").any()
        return None if in_doubt else _cast_commas(column, text, spelling)
    return _cast(column, text, spelling)


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal_commas is None:
        texts = (
            cells.series for cells in table.columns.values() if not cells.typed and cells.series.dtype == pl.String
        )
        heads = (cell for text in texts for cell in text.head(200).to_list() if cell and "," in cell)
        table.decimal_commas = any(needs_comma(cell.strip()) for cell in heads)
    return table.decimal_commas


def _training_remedy(column: RawColumn) -> str:
    return f"{_CORRECT}, or set " + column.setting('"type": "category"') + " if the values are labels."


def _infer_times(column: RawColumn, text: pl.Series) -> Reading:
    seconds = seconds_of(text)
    spelling = Spelling(clock=True)
    return _checked(
        column,
        _without_markers(column, seconds, spelling),
        spelling,
        Fault(mask(text.is_not_null()) & np.isnan(seconds), "is not a time", _training_remedy(column)),
        Fault(may_lack_hours(text), "could begin with hours or minutes", "Write it as 0:45:30 or 45:30:00.", True),
    )


def _infer_decorated(column: RawColumn, text: pl.Series, stated: DecimalMark | None) -> Reading:
    digits, units = split_units(text)
    numerals = Numerals.of(digits)
    decimal = stated or numerals.commoner_mark()
    if decimal == ",":
        grouped = numerals.point_groups.any() or (stated and numerals.open_point.any())
        other_mark = numerals.need_point
    else:
        grouped = numerals.comma_groups.any() or numerals.open_comma.any()
        other_mark = numerals.need_comma
    undecided = numerals.undecided(decimal, grouped=bool(grouped))
    if decimal is None and numerals.open_point.any() and _has_decimal_commas(column.table):
        undecided = undecided | numerals.open_point
    values = numerals.values(decimal, grouped=bool(grouped))
    values[other_mark] = np.nan

    unit = None if units is None else _commonest_unit(units.filter(~np.isnan(values)))
    spelling = Spelling(
        decimal=decimal if stated or grouped or decimal == "," else None,
        grouped=bool(grouped),
        unit=unit,
        percent=column.table.options.percent if unit == "%" else None,
    )
    # Accounts leave the currency off some amounts, but a bare number among weights may be in any unit.
    allowed = [unit] if unit and not is_currency(unit) else ["", unit or ""]
    return _with_units(column, text, values, units, allowed, spelling, undecided, _training_remedy(column))


def _commonest_unit(units: pl.Series) -> str | None:
    """Where most numbers have no unit, the commonest currency, if any has one."""
    by_use = units.value_counts().sort("count", "unit", descending=True)["unit"].to_list()
    return next(iter(by_use), None) or next(filter(is_currency, by_use), None)


def _parse_decorated(column: RawColumn, text: pl.Series, spelling: Spelling) -> Reading:
    seconds = _parse_times(text, spelling)
    if seconds is not None:
        text = text.set(pl.Series(~np.isnan(seconds)), None)
    digits, units = split_units(text)
    numerals = Numerals.of(digits)
    values = numerals.values(spelling.decimal, grouped=spelling.grouped)
    if seconds is not None:
        values = np.where(np.isnan(seconds), values, seconds)
    allowed = ["", spelling.unit or ""]
    if units is not None and not spelling.unit and not spelling.clock:
        allowed += ["%", *filter(is_currency, units.drop_nulls().unique())]
    undecided = numerals.undecided(spelling.decimal, grouped=spelling.grouped)
    if _doubts_points(spelling):
        undecided = undecided | numerals.open_point
    reading = _with_units(column, text, values, units, allowed, spelling, undecided, f"{_CORRECT}.")
    if (numerals.open_point & ~undecided).any():
        _warn_of_mixed_marks(column, numerals, spelling)
    return reading._replace(faults=reading.faults + _other_convention(numerals, spelling))


def _parse_times(text: pl.Series, spelling: Spelling) -> Values | None:
    """Under a model of plain numbers, which may be hours, only what is plainly a duration counts as seconds."""
    if spelling.clock:
        return seconds_of(text)
    durations = counts_days(text)
    return np.where(durations, seconds_of(text), np.nan) if durations.any() and not spelling.unit else None


def _other_convention(numerals: Numerals, spelling: Spelling) -> tuple[Fault, ...]:
    """A cell that contradicts how `1,234` or `1.234` is read is refused, so that its file is not misread."""
    if spelling.decimal is None:
        return ()
    against, mark = (numerals.comma_groups, "comma") if spelling.decimal == "," else (numerals.need_comma, "point")
    return found(Fault(against, f"is not written with the decimal {mark} that is expected", _SET_DECIMAL, True))


def _warn_of_mixed_marks(column: RawColumn, numerals: Numerals, spelling: Spelling) -> None:
    """`2.5` and `2,5` can each be read in one way only, but they cast doubt on a neighbour such as `1.234`."""
    as_thousands = spelling.decimal == ","
    other_mark = numerals.need_point if as_thousands else numerals.need_comma
    if other_mark.any():
        message = (
            f"In {quote(column.name)}, a point before three digits is taken, as in training, for "
            f"{'a thousands separator' if as_thousands else 'a decimal mark'}, though other cells disagree. "
            "If that is wrong, set `decimal`."
        )
        column.table.warn(Notice(code="mixed_decimal_marks", message=message, columns=[column.name]))


def _with_units(
    column: RawColumn,
    text: pl.Series,
    values: Values,
    units: pl.Series | None,
    allowed: list[str],
    spelling: Spelling,
    undecided: Mask,
    remedy: str,
) -> Reading:
    """The reading of cells whose digits have these values, once their units are checked and applied."""
    filled = mask(text.is_not_null())
    unreadable = filled & np.isnan(values)
    if unreadable.any():
        infinite = mask(text.str.contains("(?i)^[+-]?inf(?:inity)?$"))
        values[infinite] = np.inf
        unreadable &= ~infinite
    values = _without_markers(column, values, spelling)
    numbers = filled & np.isfinite(values)
    foreign = percents = np.zeros_like(filled)
    if units is not None:
        foreign = numbers & ~mask(units.is_in(allowed))
        percents = numbers & ~foreign & mask(units == "%")
    if spelling.percent == "fraction":
        values[percents] /= 100
    as_percent = 'Set `percent` to "points" to read 5% as 5, or to "fraction" to read it as 0.05.'
    return _checked(
        column,
        values,
        spelling,
        Fault(unreadable, "is not a time" if spelling.clock else "is not a number", remedy),
        Fault(foreign, f"is not in the column's unit ({spelling.unit or 'none'})", remedy),
        Fault(undecided, "could have a decimal mark or a thousands separator", _SET_DECIMAL, True),
        Fault(percents & (spelling.percent is None), "is a percentage", as_percent, True),
    )
