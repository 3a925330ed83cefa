"""What the readers of numbers, dates and labels share: a column to read, and what reading it finds."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput, Place
from oddsmith.schemas import Label
from oddsmith.tables.columns import Extent, Mask, Spelling, Values
from oddsmith.tables.table import Cells, Table, quote
from oddsmith.tables.types.missing import Markers

PLAIN = Spelling()
MICROSECONDS_A_DAY = 86_400e6
_LAST_DAY = 2_932_898
_NO_MARKERS = Markers()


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
    extent: Extent | None = None
    """Of numbers in training."""


def found(*faults: Fault) -> tuple[Fault, ...]:
    return tuple(fault for fault in faults if fault.rows.any())


class RawColumn:
    """One column of a table, with the values that mark its missing cells."""

    def __init__(self, table: Table, name: str, missing_values: Sequence[Label] = ()) -> None:
        self.table = table
        self.name = table.find(name)
        self.missing_values = list(dict.fromkeys([*table.options.missing_values, *missing_values]))
        self.markers = self._markers() if self.missing_values else _NO_MARKERS

    def _markers(self) -> Markers:
        """A code is missing if its value label is."""
        listed = Markers.of(self.missing_values)
        codes = [code for code, label in self.cells.value_labels.items() if label in listed]
        return Markers.of([*self.missing_values, *codes]) if codes else listed

    @property
    def cells(self) -> Cells:
        return self.table.columns[self.name]

    def scalars(self, *, as_written: bool = False) -> pl.Series:
        """The cells as numbers, booleans, dates or text, whatever type they came in."""
        cells = self.cells
        # Integers parsed from text have lost nothing, unless a word such as NA was taken for missing.
        lossless = not as_written or (cells.series.dtype.is_integer() and not cells.series.has_nulls())
        series = cells.series if lossless else cells.written()
        kind = type(series.dtype)
        if kind in _READ_AS_THEY_ARE or series.dtype.is_integer():
            return series
        if kind in _CONVERSIONS:
            try:
                return _CONVERSIONS[kind](series)
            except pl.exceptions.PolarsError:
                pass
        if series.null_count() == len(series):
            return pl.Series([None] * len(series), dtype=pl.String)
        raise InvalidInput(
            "unreadable_cell",
            f"Column {quote(self.name)} holds {kind.__name__} values, not numbers, text or dates. "
            "Convert it, or leave it out with `exclude`.",
            [Place(column=self.name)],
        )

    def source_faults(self) -> tuple[Fault, ...]:
        """The cells that hold no value of any type."""
        cells = self.cells
        faults = []
        if cells.nested is not None:
            remedy = "Flatten the column, or leave it out with `exclude`."
            faults.append(Fault(cells.nested, "is not a single value", remedy))
        if cells.unsaved is not None:
            remedy = "Open the workbook in a spreadsheet program, recalculate it and save it."
            faults.append(Fault(cells.unsaved, "is a formula with no saved value", remedy))
        return found(*faults)

    def refuse(self, *faults: Fault) -> None:
        """Raise the error of the first of these faults, if there is one."""
        if not faults:
            return
        fault = faults[0]
        rows = np.flatnonzero(fault.rows)
        series = self.cells.series
        cell = None if series.dtype.is_temporal() else series[int(rows[0])]
        shown = "" if cell is None or isinstance(cell, bytes) else f" {quote(cell)}"
        others = f" (one of {len(rows):,} such cells)" if len(rows) > 1 else ""
        detail = (
            f"In column {quote(self.name)}, the cell{shown} in row {self.table.row_number(rows[0])} "
            f"{fault.problem}{others}. {fault.remedy}"
        )
        if fault.ambiguous:
            raise InvalidInput("ambiguous_cell", detail, self.table.places(self.name, rows))
        raise InvalidInput("unreadable_cell", detail, self.table.places(self.name, rows))

    def setting(self, option: str) -> str:
        """The `columns` option that a message recommends."""
        return f"`columns` to {{{json.dumps(self.name[:100], ensure_ascii=False)}: {{{option}}}}}"

    def days(self, moments: pl.Series) -> Values:
        """Of this column's dates. Databases write "infinity" as the largest, which no calendar can show."""
        days = days_of(moments)
        self.refuse(*found(Fault(np.abs(days) > _LAST_DAY, "is past the year 9999", "Correct it or leave it empty.")))
        return days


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
