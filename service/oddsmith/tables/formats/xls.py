"""The sheets of an xls file, as Excel wrote them until 2003."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from oddsmith.errors import InvalidInput, OddsmithError
from oddsmith.limits import Limits
from oddsmith.tables.formats.header import TOP_ROWS
from oddsmith.tables.formats.payload import Content, all_bytes
from oddsmith.tables.formats.sheets import Area, Sheet, shown_as
from oddsmith.tables.table import check_expanded, check_size
from oddsmith.tables.types.numerals import MAYBE_THOUSANDS
from oddsmith.tables.types.text import simplest

if TYPE_CHECKING:
    from xlrd.sheet import Cell

_YEAR_10000 = 2_957_003
"""In days from 1904, the later of the two years that workbooks count from."""


class XlsBook:
    def __init__(self, content: Content, limits: Limits) -> None:
        import xlrd

        self._xlrd = xlrd
        self._limits = limits
        with _damage_refused():
            self._book = xlrd.open_workbook(
                file_contents=all_bytes(content),
                formatting_info=True,
                on_demand=True,
                ragged_rows=True,
                logfile=io.StringIO(),
            )
            formats = self._book.format_map
            codes = (formats[style.format_key].format_str or "" for style in self._book.xf_list)
            self._shows = [shown_as(code) for code in codes]
        self.sheet_names: list[str] = self._book.sheet_names()

    def sheet(self, position: int) -> Sheet:
        with _damage_refused():
            sheet = self._book.sheet_by_index(position)
            check_size(sheet.nrows - TOP_ROWS, sheet.ncols, self._limits)
            texts = [cell for row in range(sheet.nrows) for cell in sheet.row_values(row) if isinstance(cell, str)]
            check_expanded(sum(map(len, texts)), self._limits)
            rows = [list(map(self._text, sheet.row(row))) for row in range(sheet.nrows)]
        # Cells that have a style and no value count for xlrd.
        while rows and not any(rows[-1]):
            rows.pop()
        filled = [at for at in range(sheet.ncols) if any(row[at] for row in rows if at < len(row))] or [0]
        first = filled[0]
        columns = ([row[at] if at < len(row) else None for row in rows] for at in range(first, filled[-1] + 1))
        grid = pl.DataFrame({str(at): pl.Series(cells, dtype=pl.String) for at, cells in enumerate(columns)})
        merged = [
            Area(range(top, bottom), range(left - first, right - first))
            for top, bottom, left, right in sheet.merged_cells
        ]
        numerals = list(filter(MAYBE_THOUSANDS.fullmatch, set(texts)))
        return Sheet(sheet.name, sheet.visibility == 0, grid, merged, numerals)

    def _text(self, cell: "Cell") -> str | None:
        xlrd = self._xlrd
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "true" if cell.value else "false"
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return cell.value or None
        if show := self._shows[cell.xf_index]:
            return show(cell.value)
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < _YEAR_10000:
            return str(xlrd.xldate_as_datetime(cell.value, self._book.datemode)).removesuffix(" 00:00:00")
        return str(simplest(float(cell.value)))


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except (OddsmithError, MemoryError):
        raise
    except Exception:  # xlrd raises whatever its parsing runs into.
        detail = (
            "The file is an Office document, but not an xls workbook that can be read: it may have a password, "
            "or be damaged. Save it again as xlsx or CSV."
        )
        raise InvalidInput("unreadable_table", detail) from None
