"""Times of day and durations, which a model sees as seconds."""

import re

import numpy as np
import polars as pl

from oddsmith.tables.columns import Mask, Values
from oddsmith.tables.types.text import distinct, mask

SECONDS_A_DAY = 86_400

_TIME = (
    r"(?i)^(?:(?P<days>-?[0-9]{1,6}) days?,? \+?)?(?P<minus>-)?(?P<hour>[0-9]{1,5})"
    r"(?::(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?)?(?:\s?(?P<half>[ap])\.?m\.?)?$"
)
_TIME_LIKE = re.compile(_TIME)


def looks_like_time(text: str) -> bool:
    parts = _TIME_LIKE.match(text.strip())
    return parts is not None and bool(parts["minute"] or parts["half"])


def seconds_of(text: pl.Series) -> Values:
    """Since midnight for `08:30` or `8:30 AM`, and in all for `36:15:00` or `1 day, 12:15:00`. Otherwise NaN."""
    spellings, positions = distinct(text)
    parts = spellings.str.extract_groups(_TIME).struct.unnest()
    days, hour, minute, second = (
        parts[name].str.replace(",", ".").cast(pl.Float64).fill_null(0).to_numpy()
        for name in ("days", "hour", "minute", "second")
    )
    on_dial = mask(parts["half"].is_not_null())
    valid = np.where(on_dial, hour <= 12, mask(parts["minute"].is_not_null()))
    afternoon = mask(parts["half"].str.to_lowercase() == "p")
    hour = np.where(on_dial, hour % 12 + 12 * afternoon, hour)
    sign = np.where(mask(parts["minus"].is_not_null()), -1, 1)
    seconds = days * SECONDS_A_DAY + sign * (hour * 3600 + minute * 60 + second)
    return np.append(np.where(valid, seconds, np.nan), np.nan)[positions]


def counts_days(text: pl.Series) -> Mask:
    """The cells that can only be durations, as Python and pandas write them."""
    return mask(text.str.contains(" day", literal=True))


def may_lack_hours(text: pl.Series) -> Mask:
    """Among times such as `1:02:10`, the cells such as `45:30`, which may be minutes and seconds."""
    has_seconds = bool(text.str.contains(":..:").any())
    return mask(text.str.contains("^(?:2[5-9]|[3-5][0-9]):..$")) & has_seconds


def time_text(seconds: float, *, with_days: bool = False) -> str:
    """As `seconds_of` reads it."""
    days, microseconds = divmod(round(seconds * 1e6), SECONDS_A_DAY * 10**6)
    minutes, microseconds = divmod(microseconds, 60 * 10**6)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")
    return f"{days} days {clock}" if with_days else clock
