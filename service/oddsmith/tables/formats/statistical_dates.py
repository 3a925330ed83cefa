"""The dates and times of Stata, SPSS and SAS, which are numbers that only a column's display format tells apart."""

import datetime
import re
from collections.abc import Callable
from functools import partial

import polars as pl

from oddsmith.tables.types.times import SECONDS_A_DAY

Convert = Callable[[pl.Series], pl.Series]
Calendar = dict[str, Convert]
"""By the pattern that a display format starts with. The first that fits counts."""

_1960 = datetime.datetime(1960, 1, 1)
_GREGORIAN_EVE = datetime.datetime(1582, 10, 14)


def _duration(counts: pl.Series, unit_seconds: float) -> pl.Series:
    return (counts * (unit_seconds * 1e6)).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def _moment(counts: pl.Series, unit_seconds: float, origin: datetime.datetime) -> pl.Series:
    return _duration(counts, unit_seconds) + origin


def _stata_period(counts: pl.Series, a_year: int) -> pl.Series:
    """The first day of each. Stata's year has 52 weeks, of which the last is longer."""
    whole = pl.first().floor().cast(pl.Int32, strict=False)
    year = 1960 + whole // a_year
    part = whole % a_year
    if a_year == 52:
        return counts.to_frame().select(pl.date(year, 1, 1) + pl.duration(weeks=part)).to_series()
    return counts.to_frame().select(pl.date(year, 1 + part * (12 // a_year), 1)).to_series()


def _stata_clock(milliseconds: pl.Series) -> pl.Series:
    """A time of day is stored as a moment on the first day of 1960."""
    return _duration(milliseconds % (SECONDS_A_DAY * 1000), 1e-3)


STATA_CALENDAR: Calendar = {
    r"%-?t?d": partial(_moment, unit_seconds=SECONDS_A_DAY, origin=_1960),
    r"%-?t[cC][Hh][HhMmSs:._!aApP]*$": _stata_clock,
    r"%-?t[cC]": partial(_moment, unit_seconds=1e-3, origin=_1960),
    r"%-?tw": partial(_stata_period, a_year=52),
    r"%-?tm": partial(_stata_period, a_year=12),
    r"%-?tq": partial(_stata_period, a_year=4),
    r"%-?th": partial(_stata_period, a_year=2),
}
SPSS_CALENDAR: Calendar = {
    r"[DM]?TIME": partial(_duration, unit_seconds=1),
    r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": partial(_moment, unit_seconds=1, origin=_GREGORIAN_EVE),
}
SAS_CALENDAR: Calendar = {
    r"(?:TIME(?:AMPM)?|HHMM|MMSS|TOD|(?:[BE]|IS)8601TM)[0-9.]*$": partial(_duration, unit_seconds=1),
    r"(?:DATETIME|DATEAMPM|DTDATE|MDYAMPM|NLDATM[A-Z]*|(?:[BE]|IS)8601D[NTXZ])[0-9.]*$": partial(
        _moment, unit_seconds=1, origin=_1960
    ),
    r"(?:DATE|(?:DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|MONNAME|JULIAN|WORDDAT[EX]|WEEKDAT[EX]"
    r"|NLDATE[A-Z]*|(?:[BE]|IS)8601DA)[0-9.]*$": partial(_moment, unit_seconds=SECONDS_A_DAY, origin=_1960),
}


def as_displayed(series: pl.Series, display_format: str | None, calendar: Calendar) -> pl.Series:
    """The column as dates or durations, if its format shows it so."""
    if not display_format or not series.dtype.is_numeric():
        return series
    convert = next((each for pattern, each in calendar.items() if re.match(pattern, display_format)), None)
    return convert(series.cast(pl.Float64)) if convert else series
