"""The table in an Excel workbook: which sheet has it, and where."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.limits import Limits
from oddsmith.schemas import Notice
from oddsmith.tables.formats.header import TOP_ROWS, Header, read_header, top_rows
from oddsmith.tables.formats.margins import without_margins
from oddsmith.tables.formats.notes import LAST_ROWS, could_be_note, find_notes, notes_warning
from oddsmith.tables.formats.payload import Payload
from oddsmith.tables.formats.rows import Row, joined_names, row_with
from oddsmith.tables.formats.sheets import UNSAVED, Book, Sheet, fill_across, fill_down
from oddsmith.tables.formats.xls import XlsBook
from oddsmith.tables.formats.xlsx import XlsxBook
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Cells, Table, assemble, empty_table, fold, quote, quote_all
from oddsmith.tables.types.numerals import MAYBE_THOUSANDS
from oddsmith.tables.types.text import mask

_MAYBE_THOUSANDS = f"^{MAYBE_THOUSANDS.pattern}$"


def read_xlsx(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    return _read_book(XlsxBook(payload.content, limits), options, limits)


def read_xls(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    return _read_book(XlsBook(payload.content, limits), options, limits)


def _read_book(book: Book, options: ReadOptions, limits: Limits) -> Table:
    sheet = _first_table(map(book.sheet, _wanted(book.sheet_names, options.sheet)))
    # A title or a note is merged across the table, and must not look like one of its rows.
    grid = fill_down(sheet)
    header = read_header(_rows(grid.head(top_rows(options))), options)
    start = _below_merged_names(sheet, header)
    body, notes = _without_notes(grid.slice(start))
    names = _names(header, sheet, grid, start)
    grid = fill_across(grid, sheet, range(start, start + body))
    columns = _columns(grid.slice(start, body), sheet.numerals_in_text)
    table = assemble(names, columns, body, options, limits)
    table.hint = partial(_hint, book, sheet.name, header)
    others = [name for name in book.sheet_names if name != sheet.name]
    if others and options.sheet is None:
        message = f"Sheet {quote(sheet.name)} is read. To read one of {quote_all(others)}, set `sheet`."
        table.warnings.append(Notice(code="other_sheets", message=message))
    table.warnings += [*header.warnings, *notes]
    return without_margins(table, empty_rows_count=options.answers_each_row)


def _rows(grid: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in grid.iter_rows()]


def _first_table(sheets: Iterable[Sheet]) -> Sheet:
    """The first visible sheet that is more than a column of notes, else the first that has cells."""
    passed = []
    for sheet in sheets:
        if sheet.visible and sheet.grid.height > 1 and sheet.grid.width > 1:
            return sheet
        passed.append(sheet)
    if not passed:
        raise empty_table()
    return min(passed, key=lambda sheet: (not sheet.grid.height, not sheet.visible))


def _wanted(names: list[str], wanted: str | int | None) -> list[int]:
    if wanted is None:
        return list(range(len(names)))
    known = {str(position + 1): position for position in range(len(names))}
    if isinstance(wanted, str) or str(wanted) not in known:
        known |= {fold(name): position for position, name in enumerate(names)}
    if fold(str(wanted)) in known:
        return [known[fold(str(wanted))]]
    hint = suggest(str(wanted), names) or " Set `sheet` to one of those."
    detail = f"The workbook has no sheet {quote(wanted)}, only {quote_all(names, 10)}.{hint}"
    raise InvalidInput("unknown_sheet", detail, [Place(pointer="/sheet")])


def _below_merged_names(sheet: Sheet, header: Header) -> int:
    """The first row of cases. A name may be merged with the cells below it."""
    ends = (min(area.rows.stop, sheet.grid.height) for area in sheet.merged if header.end - 1 in area.rows)
    return max(ends, default=header.end)


def _without_notes(body: pl.DataFrame) -> tuple[int, list[Notice]]:
    """How many rows the table has above any notes, and a warning of those."""
    if not body.height or not could_be_note(_rows(body.tail(1))[0], body.width):
        return body.height, []
    last = _rows(body.tail(LAST_ROWS))
    start = find_notes(last, _rows(body.head(TOP_ROWS)), body.width)
    if start is None:
        return body.height, []
    return body.height - len(last) + start, [notes_warning(last[start:])]


def _names(header: Header, sheet: Sheet, grid: pl.DataFrame, start: int) -> list[str]:
    """In a header of two tiers, a name over several columns is joined with each one's own, unless those will do."""
    names = header.names
    if start > header.end:
        names = _joined(*_rows(grid.slice(start - 2, 2)))
    elif _have_repeats(names) and any(area.rows.stop == start - 1 for area in sheet.merged):
        joined = _joined(*_rows(grid.slice(start - 2, 2)))
        names = names if _have_repeats(joined) else joined
    if UNSAVED in names:
        detail = "The header has a formula with no saved value. Open the workbook, recalculate it and save it."
        raise InvalidInput("unreadable_table", detail)
    return names


def _have_repeats(names: list[str]) -> bool:
    return len(set(names) - {""}) < sum(map(bool, names))


def _joined(upper: Row, lower: Row) -> list[str]:
    """A name that is merged downwards stands in both tiers."""
    return joined_names(upper, ["" if own == heading else own for heading, own in zip(upper, lower, strict=True)])


def _columns(body: pl.DataFrame, numerals_in_text: list[str]) -> list[Cells]:
    """Numbers, where a column has nothing else and none of its cells was typed as text that means more."""
    means_more = pl.all().str.contains("^0[0-9]") | pl.all().is_in(numerals_in_text)
    stays_text = body.select(means_more.any()).row(0) if body.width else ()
    columns = []
    for text, numbers, stays in zip(body, body.cast(pl.Float64, strict=False), stays_text, strict=True):
        if stays or numbers.null_count() > text.null_count():
            columns.append(_text_cells(text, numerals_in_text, has_numbers=numbers.null_count() < len(numbers)))
        else:
            columns.append(Cells(numbers, typed=False, as_written=text.clone))
    return columns


def _text_cells(text: pl.Series, numerals_in_text: list[str], *, has_numbers: bool) -> Cells:
    unsaved = mask(text == UNSAVED)
    if has_numbers:
        # Among text, the number 1.234 must not be taken for thousands.
        is_number = text.str.contains(_MAYBE_THOUSANDS) & ~text.is_in(numerals_in_text)
        text = (text + "0").zip_with(is_number.fill_null(False), text)
    return Cells(text, typed=False, unsaved=unsaved if unsaved.any() else None)


def _hint(book: Book, read: str, header: Header, name: str) -> str:
    """What to try when the sheet that was `read` has no column of this name."""
    advice = header.hint(name)
    for position, other in enumerate(book.sheet_names):
        if advice or other == read:
            continue
        if row_with(_rows(book.sheet(position).grid.head(TOP_ROWS)), name):
            advice = f"Sheet {quote(other)} has that name. To read it, set `sheet`."
    return f"Sheet {quote(read)} was read. {advice or 'Check the name, or set `sheet` or `header_row`.'}"
