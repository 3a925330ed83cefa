"""Cells as dates, which a model sees as days since 1970."""

import math
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place
from oddsmith.tables.columns import DateOrder, Mask, Spelling, Values
from oddsmith.tables.table import POLARS_FAILURES, quote
from oddsmith.tables.types.cells import MICROSECONDS_A_DAY, Fault, RawColumn, Reading, days_of, found
from oddsmith.tables.types.missing import Markers, blanked, trimmed
from oddsmith.tables.types.text import distinct, mask, spread

_SET_ORDER = 'Set `date_order` to "dmy", "mdy" or "ymd"'
_YEAR_1000 = -354_285
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>[0-9]{{1,4}}|{_MONTH})(?:st|nd|rd|th)?[-/. ] ?"
    rf"(?P<b>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?P<c>[0-9]{{4}}|[0-9]{{1,2}})"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:\.[0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[+-][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_DATE_LIKE = re.compile(_DATE)
_VERSION_OR_CODE = re.compile(r"[0-9]{1,2}\.[0-9]\.[0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]|[0-9 ]+|[0-9]{3}\D.*")
_ISO_MOMENT = re.compile(r"[0-9-]{10}([T ])[0-9:.]{8,}(Z?)")
_YEAR = "(?:19|20)[0-9]{2}"
_SHORT_MONTH = "%b-%y"
_SHORT_FORMS = {
    format: re.compile(pattern, re.IGNORECASE)
    for format, pattern in {
        "%Y-%m": rf"{_YEAR}-[01][0-9]",
        "%Y/%m": rf"{_YEAR}/[01][0-9]",
        "%m/%Y": rf"[01]?[0-9]/{_YEAR}",
        "%m-%Y": rf"[01]?[0-9]-{_YEAR}",
        "%B %Y": rf"(?:{_MONTH}) {_YEAR}",
        "%B-%Y": rf"(?:{_MONTH})-{_YEAR}",
        _SHORT_MONTH: rf"(?:{_MONTH})-[0-9]{{2}}",
        "%d%b%Y": rf"[0-9]{{2}}(?:{_MONTH}){_YEAR}",
    }.items()
}
"""Months, and SAS's dates. They count only as a whole column's format, since one among full dates may be a slip."""
_ANY_SHORT_FORM = re.compile("|".join(pattern.pattern for pattern in _SHORT_FORMS.values()), re.IGNORECASE)
_DOTTED = r"^(?P<day>[0-9]{1,2})\. ?(?P<month>[0-9]{1,2})\. ?(?P<year>[0-9]{4})"
"""Where dates are written as 01.10.2024, the day comes first."""
_SEASON = re.compile(r"[0-9]{2}([0-9]{2})[-/]([0-9]{2})")
_EITHER_CENTURY = "(?:[45][0-9]|6[0-8])"
_POSITIONS: dict[DateOrder, str] = {"dmy": "cba", "mdy": "cab", "ymd": "abc"}
"""Which of a date's three parts are its year, month and day."""


Readings = dict[DateOrder, Values]
"""What each order makes of some cells: days, or NaN."""
ChooseOrders = Callable[[Readings], list[DateOrder]]
"""The orders that cells may be in, given their readings."""


class _Dates(NamedTuple):
    days: Values
    order: DateOrder | None
    swappable: Mask
    """Cells that another order would read differently, where nothing settles the order."""
    either_century: Mask


def looks_like_date(text: str) -> bool:
    text = text.strip()
    return bool(_short_form(text) or (_DATE_LIKE.match(text) and not _VERSION_OR_CODE.fullmatch(text)))


def _short_form(text: str) -> str | None:
    if not _ANY_SHORT_FORM.fullmatch(text):
        return None
    if (season := _SEASON.fullmatch(text)) and (int(season[1]) + 1) % 100 == int(season[2]):
        return None  # 2010-11 may span two years.
    return next((format for format, pattern in _SHORT_FORMS.items() if pattern.fullmatch(text)), None)


def date_text(days: float) -> str:
    """Days since 1970 in ISO 8601, with the time of day unless it is midnight."""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def infer_dates(column: RawColumn, format: str | None = None) -> Reading:
    """Read a column in training, where the cells together settle a format or an order."""
    series = column.scalars(as_written=True)
    if series.dtype.is_temporal():
        return _from_moments(column, series, Spelling(date_order=column.table.options.date_order))
    text = _date_text(column, series)
    guessed = None if format else _usual_short_form(text)
    spelling = Spelling(format=format or guessed, date_order=column.table.options.date_order)
    or_format = ", or set " + column.setting('"format": "%d/%m/%Y"') + " with the dates' own pattern."
    reading = _without_markers(column, _from_text(column, text, spelling, _likely_orders, or_format))
    if guessed == _SHORT_MONTH:
        return reading._replace(faults=_day_or_year(column, text) + reading.faults)
    return reading


def parse_dates(column: RawColumn, known: Spelling) -> Reading:
    """Read each cell by itself, from what training settled and the request's options."""
    series = column.scalars(as_written=True)
    if series.dtype.is_temporal():
        return _from_moments(column, series, known)
    spelling = Spelling(format=known.format, date_order=column.table.options.date_order or known.date_order)
    text = _date_text(column, series)
    if not (spelling.format or spelling.date_order) and text.str.contains(".", literal=True).any():
        text = text.str.replace(_DOTTED, "${year}-${month}-${day}")
    return _without_markers(column, _from_text(column, text, spelling, list, "."))


def marked_days(markers: Markers, spelling: Spelling) -> list[float]:
    """The dates among `missing_values`, in the column's own spelling or in any that has one meaning."""
    texts = pl.Series(sorted(markers.texts), dtype=pl.String)
    dates = _by_parts(texts, spelling.date_order, list, long_years_only=False)
    days = dates.days[~dates.swappable].tolist()
    if spelling.format:
        days += _by_format("", texts, spelling.format).tolist()
    return sorted(set(filter(math.isfinite, days)))


def _without_markers(column: RawColumn, reading: Reading) -> Reading:
    if not column.markers:
        return reading
    days = blanked(reading.values, marked_days(column.markers, reading.spelling))
    newly_missing = np.count_nonzero(np.isnan(days) & ~np.isnan(reading.values))
    return reading._replace(values=days, missing=reading.missing + int(newly_missing))


def _from_moments(column: RawColumn, moments: pl.Series, spelling: Spelling) -> Reading:
    return _without_markers(column, Reading(column.days(moments), moments.null_count(), (), spelling))


def _date_text(column: RawColumn, series: pl.Series) -> pl.Series:
    text = series.cast(pl.String)
    if series.dtype.is_float():
        text = text.str.strip_suffix(".0")
    return trimmed(column.markers.blank_text(text))


def _from_text(column: RawColumn, text: pl.Series, given: Spelling, choose: ChooseOrders, or_format: str) -> Reading:
    """`choose` is asked only if no order is given. `or_format` ends each remedy."""
    format = given.format
    faults = column.source_faults()
    if format == _SHORT_MONTH:
        doubtful = mask(text.str.contains(f"^[A-Za-z]+-{_EITHER_CENTURY}$"))
        faults += found(Fault(doubtful, "could be in either century", "Write it as 1965-01-01.", True))
    days = _by_format(column.name, text, format or _iso_format(text))
    rest = np.isnan(days) & mask(text.is_not_null())
    if not rest.any():
        return Reading(days, text.null_count(), faults, Spelling(format=format) if format else given)

    # Beside a stated format, only spellings that have one meaning are taken.
    order = "ymd" if format else given.date_order
    spellings, positions = distinct(text.filter(rest))
    dates = _by_parts(spellings, order, choose, long_years_only=bool(format))
    swappable, either_century = np.zeros_like(rest), np.zeros_like(rest)
    days[rest] = dates.days[positions]
    swappable[rest] = dates.swappable[positions]
    either_century[rest] = dates.either_century[positions]
    faults += found(
        Fault(rest & np.isnan(days), "is not a date", f"Write it as 2024-01-31{or_format}"),
        Fault(swappable, "could have its day, month and year in another order", _SET_ORDER + or_format, True),
        Fault(either_century, "could be in either century", f"Write the year with four digits{or_format}", True),
    )
    spelling = Spelling(format=format, date_order=None if format else order or dates.order)
    return Reading(days, text.null_count(), faults, spelling)


def _usual_short_form(text: pl.Series) -> str | None:
    forms = Counter(map(_short_form, spread(text.drop_nulls())))
    return max(forms, key=forms.__getitem__, default=None)


def _day_or_year(column: RawColumn, text: pl.Series) -> tuple[Fault, ...]:
    """Dec-11 may be a day in December, unless another cell ends in a number that no day has."""
    if text.str.contains("-(?:00|3[2-9]|[4-9][0-9])$").any():
        return ()
    remedy = "Write it in full, or for years set " + column.setting(f'"format": "{_SHORT_MONTH}"') + "."
    return found(Fault(mask(text.is_not_null()), "could end in a day or a year", remedy, True))


def _iso_format(text: pl.Series) -> str:
    """The form of ISO 8601 that the first cell has, which is the quick way through most columns."""
    moment = _ISO_MOMENT.fullmatch(next(filter(None, text.head(20)), ""))
    return f"%Y-%m-%d{moment[1]}%H:%M:%S%.f{moment[2]}" if moment else "%Y-%m-%d"


def _by_format(name: str, text: pl.Series, format: str) -> Values:
    if re.search("%-?[mbB]", format) and not re.search("%[-_0]?[de]", format):
        # With no day in the pattern, Polars misses months such as 3/2024 and DEC-1998.
        text, format = "01 " + text.str.replace(r"(?i)sept\b", "Sep"), "%d " + format
    try:
        days = days_of(text.str.to_datetime(format, time_unit="us", strict=False))
    except (*POLARS_FAILURES, UnicodeError):
        detail = f"The `format` of column {quote(name)} is not a date pattern. Write one such as %d/%m/%Y."
        raise InvalidInput("invalid_option", detail, [Place(column=name)]) from None
    days[days < _YEAR_1000] = np.nan  # %Y would take 24 for the year 24.
    return days


def _by_parts(text: pl.Series, given: DateOrder | None, choose: ChooseOrders, *, long_years_only: bool) -> _Dates:
    parts = text.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    readings = {each: _calendar_days(parts, each) for each in _POSITIONS}
    # A long year in front, or a month's name, shows a cell's order whatever the column's is.
    shows = [
        mask(parts[part].str.contains(start)) for part, start in (("a", "^[0-9]{4}"), ("a", "^[a-z]"), ("b", "^[a-z]"))
    ]
    days = np.select(shows, [readings["ymd"], readings["mdy"], readings["dmy"]], np.nan)
    unshown = ~np.logical_or.reduce(shows) & mask(parts["a"].is_not_null()) & (not long_years_only)
    swappable = np.zeros_like(unshown)
    year_first = shows[0].copy()
    orders: list[DateOrder] = []
    if unshown.any():
        orders = [given] if given else choose({each: readings[each][unshown] for each in readings})
    for order in orders:
        swappable |= unshown & (np.abs(days - readings[order]) > 0)
        unread = unshown & np.isnan(days) & ~np.isnan(readings[order])
        days[unread] = readings[order][unread]
        year_first |= unread & (order == "ymd")
    either_century = mask(parts["a"].zip_with(pl.Series(year_first), parts["c"]).str.contains(f"^{_EITHER_CENTURY}$"))
    moments = (days * MICROSECONDS_A_DAY + _time_of_day(parts)) / MICROSECONDS_A_DAY
    return _Dates(moments, orders[0] if len(orders) == 1 else None, swappable, either_century)


def _likely_orders(readings: Readings) -> list[DateOrder]:
    """The orders that make dates of the most cells."""
    dates = {order: days[~np.isnan(days)] for order, days in readings.items()}
    most = max(map(len, dates.values()))
    best = [order for order in dates if len(dates[order]) == most]
    # Two digits are seldom a leading year, so that order counts only if it brings the dates closer together.
    if len(best) > 1 and "ymd" in best and not (most and np.ptp(dates["ymd"]) < np.ptp(dates[best[0]])):
        best.remove("ymd")
    return best


def _calendar_days(parts: pl.DataFrame, order: DateOrder) -> Values:
    year, month, day = (pl.col(name) for name in _POSITIONS[order])
    century = pl.when(year >= "69").then(pl.lit("19")).otherwise(pl.lit("20"))
    year = pl.when(year.str.len_bytes() == 4).then(year).when(year.str.len_bytes() == 2).then(century + year)
    iso = pl.concat_str(year, month.replace(_MONTHS), day, separator="-")
    return days_of(parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series())


def _time_of_day(parts: pl.DataFrame) -> Values:
    """Microseconds since midnight in UTC; NaN where no clock shows the time."""
    names = ("hour", "minute", "second", "zone", "zone_minute")
    hour, minute, second, zone, zone_minute = (parts[name].cast(pl.Float64).fill_null(0).to_numpy() for name in names)
    on_dial = mask(parts["half"].is_not_null())
    valid = (hour <= np.where(on_dial, 12, 23)) & (minute < 60) & (second < 61)
    hour = np.where(on_dial, hour % 12 + 12 * mask(parts["half"] == "pm"), hour)
    seconds = (hour - zone) * 3600 + (minute - np.copysign(zone_minute, zone)) * 60 + second
    return np.where(valid, np.round(seconds * 1e6), np.nan)
