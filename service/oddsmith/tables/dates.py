"""Cells as dates, which a model sees as days since 1970."""

import re

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place
from oddsmith.tables.cells import Fault, Reading, found, mask, nested_faults, scalars, setting, trimmed
from oddsmith.tables.columns import DateOrder, Spelling, Values
from oddsmith.tables.table import Table, quote

_MICROSECONDS_A_DAY = 86_400e6
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3], name[:4])
}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>[0-9]{{1,4}}|{_MONTH})(?:st|nd|rd|th)?(?P<gap>[-/. ]) ?"
    rf"(?P<b>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?P<c>[0-9]{{4}}|[0-9]{{1,2}})"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:\.[0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[+-][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_DATE_LIKE = re.compile(_DATE)
_VERSION_OR_PHONE = re.compile(
    r"[0-9]{1,2}\.[0-9]\.[0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]|[0-9 ]+|[0-9]{3}\D.*"
)
_POSITIONS: dict[DateOrder, str] = {"dmy": "cba", "mdy": "cab", "ymd": "abc"}
"""Which of a date's three parts are its year, month and day."""


def looks_like_date(text: str) -> bool:
    return _DATE_LIKE.match(text.strip()) is not None and not _VERSION_OR_PHONE.fullmatch(text.strip())


def parse_dates(table: Table, name: str, known: Spelling | None = None, format: str | None = None) -> Reading:
    """Read a column as dates. `known` is what training settled, and None in training itself."""
    cells = scalars(table, name)
    if cells.series.dtype.is_temporal():
        days = _days(cells.series)
        return Reading(days, cells.series.null_count())
    series = cells.series
    if series.dtype.is_float():
        series = series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = trimmed(series.cast(pl.String))
    format = format or (known.format if known else None)
    order = table.options.date_order or (known.date_order if known else None)

    days = _days(_by_format(name, text, format or "%Y-%m-%d"))
    if not format:
        days[mask(text.str.len_bytes() != len("2024-01-31")) | mask(text.str.slice(4, 1) != "-")] = np.nan
    rest = np.isnan(days) & mask(text.is_not_null())
    swappable = np.zeros_like(rest)
    if rest.any():
        days[rest], swappable[rest], order = _by_parts(text.filter(rest), "ymd" if format else order)
    describe = "set " + setting(name, '"format": "%d/%m/%Y"') + " with the dates' own pattern"
    remedy = "Write it as 2024-01-31, or " + ("set `date_order`." if known else f"{describe}.")
    reorder = 'Set `date_order` to "dmy" or "mdy"' + ("." if known else f", or {describe}.")
    faults = found(
        Fault(rest & np.isnan(days), "is not a date", remedy),
        Fault(swappable, "could have its day or its month first", reorder, True),
    )
    spelling = Spelling(format=format, date_order=None if format else order)
    return Reading(days, text.null_count(), nested_faults(cells) + faults, spelling)


def _days(moments: pl.Series) -> Values:
    if isinstance(moments.dtype, pl.Date):
        return moments.to_physical().cast(pl.Float64).to_numpy(writable=True)
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY


def _by_format(name: str, text: pl.Series, format: str) -> pl.Series:
    try:
        return text.str.to_datetime(format, time_unit="us", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        detail = f"The `format` of column {quote(name)} is not a date pattern. Write one such as %d/%m/%Y."
        raise InvalidInput("invalid_option", detail, [Place(column=name)]) from None


def _by_parts(text: pl.Series, order: DateOrder | None) -> tuple[Values, Values, DateOrder | None]:
    """The days, the cells that more than one order would read differently, and the order that the cells settle."""
    parts = text.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    readings = {each: _calendar_days(parts, each) for each in _POSITIONS}
    a, b, c = (parts[name] for name in "abc")
    year_first = mask(a.str.contains("^[0-9]{4}$"))
    month_first, month_second = (mask(part.str.contains("^[a-z]")) for part in (a, b))
    days = np.select(
        [year_first, month_first, month_second], [readings["ymd"], readings["mdy"], readings["dmy"]], np.nan
    )
    unsettled = ~(year_first | month_first | month_second) & mask(a.is_not_null())
    swappable = np.zeros_like(unsettled)
    if not unsettled.any():
        return days + _time_of_day(parts), swappable, None
    if order is None:
        short_years = bool(mask(c.str.len_bytes() < 4)[unsettled].all())
        fits = {each: np.count_nonzero(~np.isnan(readings[each][unsettled])) for each in _POSITIONS}
        best = [each for each in fits if fits[each] == max(fits.values())]
        # Two-digit years come first only when nothing else fits.
        best = [each for each in best if each != "ymd"] or (best if short_years else ["dmy"])
        order = best[0]
        if len(best) > 1:
            swappable = unsettled & (np.abs(readings["dmy"] - readings["mdy"]) > 0)
            days[unsettled] = readings[order][unsettled]
            return days + _time_of_day(parts), swappable, None
    days[unsettled] = readings[order][unsettled]
    return days + _time_of_day(parts), swappable, order


def _calendar_days(parts: pl.DataFrame, order: DateOrder) -> Values:
    year, month, day = (pl.col(name) for name in _POSITIONS[order])
    # As POSIX does: 69 is 1969, and 68 is 2068.
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year.str.len_bytes() == 2)
    century_text = century.then(pl.when(year >= "69").then(pl.lit("19")).otherwise(pl.lit("20")))
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    iso = pl.concat_str(century_text + year, month, day, separator="-")
    return _days(parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series())


def _time_of_day(parts: pl.DataFrame) -> Values:
    """The time as a share of a day, in UTC; NaN where no clock shows it."""
    hour, minute, second, zone, zone_minute = (
        parts[name].cast(pl.Float64).fill_null(0).to_numpy()
        for name in ("hour", "minute", "second", "zone", "zone_minute")
    )
    on_dial = mask(parts["half"].is_not_null())
    valid = (hour <= np.where(on_dial, 12, 23)) & (minute < 60) & (second < 61)
    hour = np.where(on_dial, hour % 12 + 12 * mask(parts["half"] == "pm"), hour)
    seconds = (hour - zone) * 3600 + (minute - np.copysign(zone_minute, zone)) * 60 + second
    return np.where(valid, seconds / 86_400, np.nan)
