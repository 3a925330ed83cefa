"""What the readers of numbers, dates and labels share."""

import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InvalidInput, Place
from oddsmith.tables.columns import MISSING, Codes, Mask, Spelling, Values
from oddsmith.tables.table import Cells, Table, quote

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "?", ".", "#n/a", "#na", "<na>", "nat", "\\n"}
)
"""In lower case, the ways to write a missing number, date or boolean. Among text they are levels."""
PLAIN = Spelling()
MICROSECONDS_A_DAY = 86_400e6
_LAST_DAY = 2_932_898


class Fault(NamedTuple):
    """Cells that cannot be read, all for one reason."""

    rows: Mask
    problem: str
    """Completes "The cell …"."""
    remedy: str
    ambiguous: bool = False


class Reading(NamedTuple):
    values: Values
    """Meaningless at the rows of `faults`."""
    missing: int
    faults: tuple[Fault, ...] = ()
    spelling: Spelling = PLAIN


def found(*faults: Fault) -> tuple[Fault, ...]:
    return tuple(fault for fault in faults if fault.rows.any())


def refuse_faults(table: Table, name: str, faults: tuple[Fault, ...]) -> None:
    if not faults:
        return
    fault = faults[0]
    rows = np.flatnonzero(fault.rows)
    series = table.columns[name].series
    cell = None if series.dtype.is_temporal() else series[int(rows[0])]
    shown = "" if cell is None else f" {quote(cell)}"
    others = f" (one of {len(rows):,} such cells)" if len(rows) > 1 else ""
    detail = (
        f"In column {quote(name)}, the cell{shown} in row {table.row_number(rows[0])} "
        f"{fault.problem}{others}. {fault.remedy}"
    )
    if fault.ambiguous:
        raise InvalidInput("ambiguous_cell", detail, table.places(name, rows))
    raise InvalidInput("unreadable_cell", detail, table.places(name, rows))


def nested_faults(cells: Cells) -> tuple[Fault, ...]:
    if cells.nested is None:
        return ()
    return found(Fault(cells.nested, "is not a single value", "Flatten the column, or leave it out with `exclude`."))


def setting(name: str, option: str) -> str:
    """The `columns` option that a message recommends."""
    return f"`columns` to {{{json.dumps(name[:100], ensure_ascii=False)}: {{{option}}}}}"


def scalars(table: Table, name: str, *, as_written: bool = False) -> Cells:
    """The column with a series of numbers, booleans, dates or text, whatever type it came in."""
    cells = table.columns[name]
    # Integers parsed from text have lost nothing, unless a word such as NA was taken for missing.
    lossless = not as_written or (cells.series.dtype.is_integer() and not cells.series.has_nulls())
    series = cells.series if lossless else cells.written()
    kind = type(series.dtype)
    if kind in (pl.Date, pl.Datetime):
        _refuse_endless_dates(table, name, series)
    if kind in _READ_AS_THEY_ARE or series.dtype.is_integer():
        return cells if series is cells.series else cells._replace(series=series)
    if kind in _CONVERSIONS:
        try:
            return cells._replace(series=_CONVERSIONS[kind](series))
        except pl.exceptions.PolarsError:
            pass
    if series.null_count() == len(series):
        return cells._replace(series=pl.Series([None] * len(series), dtype=pl.String))
    raise InvalidInput(
        "unreadable_cell",
        f"Column {quote(name)} holds {kind.__name__} values, not numbers, text or dates. "
        "Convert it, or leave it out with `exclude`.",
        [Place(column=name)],
    )


def _refuse_endless_dates(table: Table, name: str, moments: pl.Series) -> None:
    """Databases write "infinity" as the largest date, which no calendar can show."""
    endless = Fault(np.abs(days_of(moments)) > _LAST_DAY, "is past the year 9999", "Correct it or leave it empty.")
    refuse_faults(table, name, found(endless))


def days_of(moments: pl.Series) -> Values:
    """Days since 1970, in UTC."""
    if isinstance(moments.dtype, pl.Date):
        return moments.to_physical().cast(pl.Float64).to_numpy(writable=True)
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY


def _to_text(series: pl.Series) -> pl.Series:
    return series.cast(pl.String)


_READ_AS_THEY_ARE = {pl.Float64, pl.Float32, pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Datetime}
_CONVERSIONS: dict[type, Callable[[pl.Series], pl.Series]] = {
    pl.Binary: _to_text,
    pl.Time: _to_text,
    pl.Float16: lambda series: series.cast(pl.Float32),
    # Through text, so that the result is the nearest float, as it is from a CSV.
    pl.Decimal: lambda series: series.cast(pl.String).cast(pl.Float64),
    pl.Duration: lambda series: series.dt.total_microseconds() / 1e6,
}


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


def trimmed(text: pl.Series) -> pl.Series:
    """Text without outer spaces, and with null for each way to write a missing value."""
    cell = pl.first().str.strip_chars()
    marker = cell.str.len_bytes().le(4) & cell.str.to_lowercase().is_in(list(MISSING_MARKERS))
    return text.to_frame("cell").select(pl.when(~marker).then(cell)).to_series()


def mask(flags: pl.Series) -> NDArray[np.bool_]:
    return flags.fill_null(False).to_numpy()
