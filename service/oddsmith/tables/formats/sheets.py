"""A sheet of a workbook as its cells' text, which means what the sheet shows."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.tables.columns import Mask
from oddsmith.tables.types.numerals import unmistakable
from oddsmith.tables.types.times import SECONDS_A_DAY, time_text

UNSAVED = "#UNSAVED!"
"""Stands for a formula with no saved value."""

Show = Callable[[float], str]

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|am/pm|a/p|general')
"""What a number format shows as it is, and its colours, conditions and locale."""


class Area(NamedTuple):
    rows: range
    columns: range


class Sheet(NamedTuple):
    name: str
    visible: bool
    grid: pl.DataFrame
    """From the sheet's first row, with null for an empty cell."""
    merged: Sequence[Area]
    numerals_in_text: list[str]
    """Cells such as `1.234` that were typed as text, and so may mean thousands."""


class Book(Protocol):
    sheet_names: list[str]

    def sheet(self, position: int) -> Sheet: ...


def shown_as(number_format: str) -> Show | None:
    """How to write a number that has this format, if it is shown as a percentage, a duration or a time of day."""
    code = _LITERALS.sub("", number_format.lower()).partition(";")[0]
    if "%" in code:
        return _percentage
    if "d" in code or "y" in code:
        return None
    if "[" in code or ("s" in code and "h" not in code):
        return _duration
    return _time_of_day if "h" in code else None


def _percentage(share: float) -> str:
    # To the 15 digits that a spreadsheet has, since 0.07 * 100 is not quite 7.
    return unmistakable(f"{share * 100:.15g}") + "%"


def _seconds(days: float) -> float:
    """To the millisecond, which is all that a spreadsheet keeps."""
    return round(days * SECONDS_A_DAY, 3)


def _duration(days: float) -> str:
    return time_text(_seconds(days), with_days=True)


def _time_of_day(days: float) -> str:
    return time_text(_seconds(days))


def fill_down(sheet: Sheet) -> pl.DataFrame:
    """The grid, with each merged cell's value in all the rows of its first column."""
    grid = sheet.grid
    sources: dict[int, np.ndarray] = {}
    for rows, columns in _areas(sheet):
        if len(rows) > 1:
            if columns.start not in sources:
                sources[columns.start] = np.arange(grid.height)
            sources[columns.start][rows.start : rows.stop] = rows.start
    return grid.with_columns(grid.to_series(column).gather(rows) for column, rows in sources.items())


def fill_across(grid: pl.DataFrame, sheet: Sheet, within: range) -> pl.DataFrame:
    """Spread merged cells over their columns, `within` these rows. A column with nothing of its own is only a gap."""
    is_gap = [cells.null_count() == len(cells) for cells in grid.slice(within.start, len(within)).get_columns()]
    taken: dict[tuple[int, int], Mask] = {}
    for rows, columns in _areas(sheet):
        for column in columns[1:]:
            if not is_gap[column]:
                if (columns.start, column) not in taken:
                    taken[columns.start, column] = np.zeros(grid.height, bool)
                taken[columns.start, column][rows.start : rows.stop] = True
    for (source, column), flags in taken.items():
        own = grid.to_series(column)
        grid = grid.with_columns(grid.to_series(source).zip_with(pl.Series(flags), own).alias(own.name))
    return grid


def _areas(sheet: Sheet) -> list[Area]:
    """The merged areas, cut to the grid."""
    height, width = sheet.grid.shape
    areas = [
        Area(range(rows.start, min(rows.stop, height)), range(columns.start, min(columns.stop, width)))
        for rows, columns in sheet.merged
        if 0 <= rows.start < height and 0 <= columns.start < width
    ]
    if sum(len(rows) * len(columns) for rows, columns in areas) > height * width:
        raise InvalidInput("unreadable_table", "The sheet has merged cells that overlap. Save it again.")
    return areas
