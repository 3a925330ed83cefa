"""Where the table is in a CSV or a sheet: below any title, and without empty, units or totals rows."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.schemas import Notice
from oddsmith.tables.columns import Mask
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table, empty_table
from oddsmith.tables.types.cells import MISSING_MARKERS, PLAIN, mask
from oddsmith.tables.types.numbers import looks_like_number, parse_numbers

TOP_ROWS = 60
"""How many rows, from any stated header on, are enough to tell a file's layout."""

_MOST_TOTALS = 3
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totale?|totaal|sum|summe|summa|gesamt|average|mean)(?:\W.{0,30})?"
)
_UNIT = re.compile(r"[(\[].{0,30}[)\]]|\D{1,20}[23]?|0/1")


def top_rows(options: ReadOptions) -> int:
    return TOP_ROWS + (options.header_row or 0)


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The position of the row of names among a file's top rows."""
    filled = [{position for position, cell in enumerate(row) if cell.strip()} for row in rows]
    if options.header_row is not None:
        if not any(filled[options.header_row - 1 : options.header_row]):
            raise InvalidInput("invalid_option", f"Row {options.header_row} is empty. Correct `header_row`.")
        return options.header_row - 1
    counts = sorted(len(cells) for cells in filled if cells)
    if not counts:
        raise empty_table()
    if below_details := _header_below_gap(rows, filled):
        return below_details
    width = counts[len(counts) * 3 // 4]
    first = min(min(cells) for cells in filled if cells)
    # A saved row index has no name, so a blank first cell does not count against a row.
    spans = [len(cells | {first}) if cells else 0 for cells in filled]
    wide = next(position for position, span in enumerate(spans) if 2 * span > width)
    full = next(position for position, span in enumerate(spans) if span >= width)
    return full if full != wide and _could_be_names(rows[full], rows[full + 1 :]) else wide


def _header_below_gap(rows: Sequence[Sequence[str]], filled: list[set[int]]) -> int | None:
    """Export details can be as wide as a narrow table, but an empty row parts them from names over numbers."""
    first = next((position for position, row in enumerate(rows) if any(map(looks_like_number, row))), 0)
    parted = first > 2 and not filled[first - 2] and any(filled[: first - 2])
    if parted and len(filled[first - 1]) >= len(filled[first]) and _could_be_names(rows[first - 1], rows[first:]):
        return first - 1
    return None


def _could_be_names(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    recurs = any(cell.strip() and cell == other for later in below for cell, other in zip(row, later, strict=False))
    return bool(below) and not recurs and not any(map(looks_like_number, row))


def note_title(table: Table, above: Sequence[Sequence[str]]) -> None:
    if table.options.header_row is None and any(cell.strip() for row in above for cell in row):
        message = (
            f"Row {len(above) + 1} is taken as the header, and the text above it as a title. If not, set `header_row`."
        )
        table.warnings.append(Notice(code="title_skipped", message=message))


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
            series=cut(cells.series), as_written=cells.as_written and partial(_cut, cut, cells.as_written)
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
    values = parse_numbers(table, name, PLAIN).values
    above = values[:row][np.isfinite(values[:row])]
    if np.count_nonzero(above) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        total = above.sum()
    summaries = [total, total / len(above)] if labelled and above.min() < above.max() else [total]
    # Rounding the figures for display moves their total a little.
    return any(math.isclose(values[row], summary, rel_tol=1e-3 if labelled else 1e-6) for summary in summaries)
