"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import chain

import fastexcel
import polars as pl

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.limits import Limits
from oddsmith.schemas import Notice
from oddsmith.tables.formats.layout import TOP_ROWS, find_header, note_title, top_rows, without_margins
from oddsmith.tables.formats.payload import Content, Payload, all_bytes, opened
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Cells, Table, assemble, check_expanded, check_size, fold, quote, quote_all

_BLOCK_BYTES = 1 << 22
_BYTES_A_CELL = 32
_CELL_REFERENCE = re.compile(rb"""\sr=["']([A-Za-z]{1,7})([0-9]{1,10})["']""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[ />]")
_STRING_USE = re.compile(rb"""t=["']s["'][^<]*<(?:\w+:)?v>([0-9]{1,10})<""")
_ERROR_TYPE = b' t="e"'
_ERROR_CELL = re.compile(rb"(<(?:\w+:)?c\b[^<>]*)" + _ERROR_TYPE)
_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    text, numbers, sheets = _load(payload.content, options, limits)
    top = [[(cell or "").strip() for cell in row] for row in text.head(top_rows(options)).iter_rows()]
    header = find_header(top, options)
    text, numbers = text.slice(header + 1), numbers.slice(header + 1)
    columns = [_cells(*pair) for pair in zip(text.get_columns(), numbers.get_columns(), strict=True)]
    table = assemble(top[header], columns, text.height, options, limits)
    table.hint = f"Sheet {quote(sheets[0])} was read. Check the name, or set `sheet` or `header_row`."
    if len(sheets) > 1 and options.sheet is None:
        message = f"Sheet {quote(sheets[0])} is read. To read one of {quote_all(sheets[1:])}, set `sheet`."
        table.warnings.append(Notice(code="other_sheets", message=message))
    note_title(table, top[:header])
    return without_margins(table, empty_rows_count=options.answers_each_row)


def _load(content: Content, options: ReadOptions, limits: Limits) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The sheet as text and as numbers, and the sheets' names with its own first.

    Left to infer types, fastexcel would take levels such as `None` for empty cells.
    """
    try:
        with opened(content) as file, zipfile.ZipFile(file) as archive:
            _check_expansion(archive, limits)
            book = fastexcel.read_excel(_with_errors_as_text(archive) or all_bytes(content))
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        sheet = _first_table(load(position, dtypes="string") for position in _wanted(book.sheet_names, options.sheet))
        names = sorted(book.sheet_names, key=lambda name: name != sheet.name)
        return sheet.to_polars(), load(sheet.name, dtypes="float").to_polars(), names
    except BaseException as error:
        # A panic in a Rust library has no class that can be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        detail = "The file is not an xlsx workbook, or is damaged or has a password. Save it again as xlsx or CSV."
        raise InvalidInput("unreadable_table", detail) from None


def _first_table(sheets: Iterable[fastexcel.ExcelSheet]) -> fastexcel.ExcelSheet:
    """The first visible sheet that is more than a column of notes, else the first that has cells."""
    passed = []
    for sheet in sheets:
        if sheet.visible == "visible" and sheet.height > 1 and sheet.width > 1:
            return sheet
        passed.append(sheet)
    return min(passed, key=lambda sheet: (not sheet.height, sheet.visible != "visible"))


def _with_errors_as_text(archive: zipfile.ZipFile) -> bytes | None:
    """A copy whose cells such as #DIV/0! are text, as in a CSV: fastexcel would pass them off as empty."""
    members = archive.infolist()
    if not any(_ERROR_TYPE in block for member in members for block in _blocks(archive, member)):
        return None
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as rewritten:
        for member in members:
            rewritten.writestr(member.filename, _ERROR_CELL.sub(rb'\1 t="str"', archive.read(member)))
    return copy.getvalue()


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


def _cells(text: pl.Series, numbers: pl.Series) -> Cells:
    # As text a number has only nine decimals, and a date has a time.
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = numbers.cast(pl.String).zip_with(rounded, text.str.replace(r"^([0-9-]{10}) 00:00:00$", "$1"))
    if numbers.null_count() == text.null_count() and not text.str.contains("^(?:0[0-9]|true|false)").any():
        return Cells(numbers, typed=False, as_written=text.clone)
    return Cells(text, typed=False)


def _check_expansion(archive: zipfile.ZipFile, limits: Limits) -> None:
    """fastexcel holds the whole rectangle around a sheet's cells, and a copy of a shared string for each use."""
    members = archive.infolist()
    check_expanded(sum(member.file_size for member in members), limits)
    shared = b"".join(archive.read(each) for each in members if each.filename.lower().endswith("sharedstrings.xml"))
    lengths = dict(enumerate(map(len, _SHARED_STRING.split(shared)[1:])))
    longest = max(lengths.values(), default=0)
    for member in members:
        rows, columns = _extent(_blocks(archive, member))
        check_size(rows - TOP_ROWS, columns, limits)
        size = rows * columns * _BYTES_A_CELL
        if size + member.file_size * longest > limits.max_expanded_bytes:
            uses = chain.from_iterable(map(_STRING_USE.findall, _blocks(archive, member)))
            size += sum(lengths.get(int(use), 0) for use in uses)
        check_expanded(size, limits)


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part of the workbook, in pieces that end between cells."""
    with archive.open(member) as file:
        rest = b""
        while block := file.read(_BLOCK_BYTES):
            whole, _, rest = (rest[-_BLOCK_BYTES:] + block).rpartition(b"c>")
            yield whole
        yield rest


def _extent(blocks: Iterator[bytes]) -> tuple[int, int]:
    """The last row and the last column that have a cell."""
    rows = columns = 0
    for block in blocks:
        references = _CELL_REFERENCE.findall(block)
        for letters in {letters for letters, _ in references}:
            columns = max(columns, reduce(lambda number, letter: 26 * number + letter - ord("@"), letters.upper(), 0))
        rows = max(rows, *map(int, {row for _, row in references}), 0)
    return rows, columns
