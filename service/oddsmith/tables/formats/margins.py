"""The rows of a CSV or a sheet that hold no case: empty ones, units and totals."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl

from oddsmith.schemas import Notice
from oddsmith.tables.columns import Mask
from oddsmith.tables.formats.header import TOP_ROWS
from oddsmith.tables.table import Table
from oddsmith.tables.types.cells import RawColumn
from oddsmith.tables.types.missing import MISSING_MARKERS
from oddsmith.tables.types.numbers import infer_numbers
from oddsmith.tables.types.numerals import looks_like_number
from oddsmith.tables.types.text import mask

_MOST_TOTALS = 3
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totale?|totaal|sum|summe|summa|gesamt|average|mean)(?:\W.{0,30})?"
)
_UNIT = re.compile(r"[(\[].{0,30}[)\]]|\D{1,20}[23]?|0/1")


def without_margins(table: Table, *, empty_rows_count: bool) -> Table:
    """Leave out the rows that hold no case. Where `empty_rows_count`, only a run of them at the end is padding."""
    empty = _empty_rows(table)
    if empty_rows_count:
        padding = np.logical_and.accumulate(empty[::-1])[::-1]
        empty = padding & (1 < np.count_nonzero(padding) < table.rows)
    if count := np.count_nonzero(empty):
        notice = Notice(code="empty_rows_skipped", message=f"Empty rows are left out: {count:,}.")
        table = keep_rows(table, ~empty, notice)
    if not table.options.answers_each_row and _starts_with_units(table):
        message = "The row below the header is taken as units, and left out."
        table = keep_rows(table, np.arange(table.rows) > 0, Notice(code="units_row_skipped", message=message))
    if totals := _labelled_totals(table) or int(_ends_with_bare_totals(table)):
        first = table.rows - totals
        message = f"From row {table.row_number(first)} on, the table sums up the rows above. Those totals are left out."
        table = keep_rows(table, np.arange(table.rows) < first, Notice(code="totals_row_skipped", message=message))
    return table


def keep_rows(table: Table, kept: Mask, notice: Notice | None = None) -> Table:
    rows = np.flatnonzero(kept)
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    # Most margins are at the ends, where a slice needs no copy.
    cut = methodcaller("slice", int(rows[0]), len(rows)) if unbroken else methodcaller("filter", pl.Series(kept))
    columns = {
        name: cells._replace(
            series=cut(cells.series),
            as_written=cells.as_written and partial(_cut, cut, cells.as_written),
            unsaved=None if cells.unsaved is None else cells.unsaved[rows],
        )
        for name, cells in table.columns.items()
    }
    origins = rows if table.origins is None else table.origins[rows]
    warnings = [*table.warnings, notice] if notice else table.warnings
    return replace(table, columns=columns, rows=len(rows), origins=origins, warnings=warnings)


def _cut(cut: Callable[[pl.Series], pl.Series], as_written: Callable[[], pl.Series]) -> pl.Series:
    return cut(as_written())


def _empty_rows(table: Table) -> Mask:
    columns = sorted((cells.series for cells in table.columns.values()), key=lambda series: series.dtype == pl.String)
    empty = np.ones(table.rows, bool)
    for series in columns:
        if series.dtype == pl.String:
            empty &= ~mask(series.str.contains(r"\S"))
        else:
            empty &= series.has_nulls() and mask(series.is_null())
        if not empty.any():
            break
    return empty


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _starts_with_units(table: Table) -> bool:
    """Whether the first row has words over every column of numbers, and nothing that the other rows have."""
    over_numbers = over_text = 0
    for cells in table.columns.values():
        first = _text(cells.series[0]) if table.rows > 2 else ""
        if first.lower() in MISSING_MARKERS:
            continue
        if cells.series.dtype != pl.String or not _UNIT.fullmatch(first) or (cells.series == cells.series[0]).sum() > 1:
            return False
        below = [cell for cell in map(_text, cells.series[1:TOP_ROWS]) if cell.lower() not in MISSING_MARKERS]
        numeric = 2 * sum(map(looks_like_number, below)) > len(below)
        over_numbers += numeric
        over_text += not numeric and first[0].isalpha()
    # One word beside a label may be a case with a slip in it.
    return over_numbers > bool(over_text)


def _filled(table: Table, row: int) -> dict[str, str]:
    return {name: cell for name, cells in table.columns.items() if (cell := _text(cells.series[row]))}


def _labelled_totals(table: Table) -> int:
    """The count of last rows that are labelled as totals or means, if their figures bear that out."""
    first = table.rows
    while first > max(2, table.rows - _MOST_TOTALS) and _has_label(table, first - 1):
        first -= 1
    for row in range(first, table.rows):
        numbers = [name for name, cell in _filled(table, row).items() if looks_like_number(cell)]
        if any(_sums_up(table, name, row, labelled=True) for name in numbers):
            return table.rows - row
    return 0


def _has_label(table: Table, row: int) -> bool:
    texts = (cells.series for cells in table.columns.values() if cells.series.dtype == pl.String)
    return any(_SUMMARY.fullmatch(_text(text[row])) and (text == text[row]).sum() == 1 for text in texts)


def _ends_with_bare_totals(table: Table) -> bool:
    """Whether the last row has only empty cells and the totals of their columns."""
    if table.rows < 5 or table.options.answers_each_row:
        return False
    last = _filled(table, table.rows - 1)
    if len(last) < 2 or not all(map(looks_like_number, last.values())):
        return False
    return all(_sums_up(table, name, table.rows - 1, labelled=False) for name in last)


def _sums_up(table: Table, name: str, row: int, *, labelled: bool) -> bool:
    values = infer_numbers(RawColumn(table, name)).values
    above = values[:row][np.isfinite(values[:row])]
    if np.count_nonzero(above) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        total = above.sum()
    summaries = [total, total / len(above)] if labelled and above.min() < above.max() else [total]
    # Rounding the figures for display moves their total a little.
    return any(math.isclose(values[row], summary, rel_tol=1e-3 if labelled else 1e-6) for summary in summaries)
