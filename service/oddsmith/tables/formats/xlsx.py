"""The sheets of an xlsx file.

fastexcel reads the values. It does not tell how a cell is shown, or that it holds an error or no value, so such cells
are first rewritten as text. The parts and their elements are those of ECMA-376.
"""

import io
import posixpath
import re
import string
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from xml.etree import ElementTree

import fastexcel
import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.tables.formats.archives import extract
from oddsmith.tables.formats.header import TOP_ROWS
from oddsmith.tables.formats.payload import Content, all_bytes
from oddsmith.tables.formats.sheets import UNSAVED, Area, Sheet, Show, shown_as
from oddsmith.tables.table import check_expanded, check_size

_BLOCK_BYTES = 1 << 22
_BYTES_A_CELL = 32
_LONGEST_REFERENCE = 24
_CELL_REFERENCE = r"""\sr=["'][A-Za-z]{1,7}[0-9]{1,10}["']"""
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[ />]")
_STRING_USE = re.compile(rb"""t=["']s["'][^<]*<(?:\w+:)?v>([0-9]{1,10})<""")
_NUMERAL_IN_TEXT = re.compile(rb">([+-]?[1-9][0-9]{0,2}\.[0-9]{3})</(?:\w+:)?t>")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})([0-9]{1,7}):([A-Z]{1,3})([0-9]{1,7})["']""")
_ERROR_TYPE = b' t="e"'
_ERROR_CELL = re.compile(rb"(<(?:\w+:)?c\b[^<>]*)" + _ERROR_TYPE)
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")
_FORMULA = rb"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
_FORMULA_END = re.compile(rb"</(?:\w+:)?f>")
_FORMULA_VALUE = re.compile(_FORMULA + rb"<(?:\w+:)?v>([^<]+)")
_CELL = rb"<(?P<prefix>(?:\w+:)?)c(?P<attributes>%b[^<>/]*)>\s*"
_VALUELESS = _CELL % b"" + _FORMULA + rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>%b</(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
_BUILT_IN_FORMATS = {9: "0%", 10: "0.00%", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}
_BUILT_IN_FORMATS |= dict.fromkeys((18, 19, 20, 21), "h:mm:ss")
_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)


class XlsxBook:
    def __init__(self, content: Content, limits: Limits) -> None:
        with _damage_refused():
            original = all_bytes(content)
            archive = zipfile.ZipFile(io.BytesIO(original))
            self._parts = _read_parts(archive, limits)
            self._sheet_parts = _sheet_parts(self._parts)
            self._reader = fastexcel.read_excel(self._rewritten() or original)
        self.sheet_names = [name for name in self._reader.sheet_names if name in self._sheet_parts]

    def sheet(self, position: int) -> Sheet:
        name = self.sheet_names[position]
        # Left to infer types, fastexcel would take levels such as `None` for empty cells.
        load = partial(self._reader.load_sheet, name, header_row=None, skip_rows=0)
        with _damage_refused():
            loaded = load(dtypes="string")
            grid = _exact_text(loaded.to_polars(), load(dtypes="float").to_polars())
            first_column = min((column.absolute_index for column in loaded.selected_columns), default=0)
        part = self._parts[self._sheet_parts[name]]
        merged = [_area(ends, first_column) for ends in _MERGED.findall(part, part.rfind(b"sheetData"))]
        strings = [part] if b"inlineStr" in part else []
        strings += [content for name, content in self._parts.items() if _is_shared_strings(name)]
        numerals = {numeral.decode() for content in strings for numeral in _NUMERAL_IN_TEXT.findall(content)}
        return Sheet(name, loaded.visible == "visible", grid, merged, list(numerals))

    def _rewritten(self) -> bytes | None:
        """A copy in which cells that fastexcel would misreport are text, as in a CSV. None if there are none."""
        styles = _shown_styles(self._parts)
        never_calculated = any(b"fullCalcOnLoad" in part for name, part in self._parts.items() if _is_workbook(name))
        parts = dict(self._parts)
        for name in self._sheet_parts.values():
            part = _with_errors_as_text(parts[name])
            part = _with_unsaved_marked(part, never_calculated=never_calculated)
            parts[name] = _with_numbers_as_shown(part, styles)
        if parts == self._parts:
            return None
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as rewritten:
            for name, part in parts.items():
                rewritten.writestr(name, part)
        return copy.getvalue()


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in a Rust library has no class that can be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        detail = "The file is not an xlsx workbook, or is damaged or has a password. Save it again as xlsx or CSV."
        raise InvalidInput("unreadable_table", detail) from None


def _is_workbook(name: str) -> bool:
    return name.lower().endswith("workbook.xml")


def _is_shared_strings(name: str) -> bool:
    return name.lower().endswith("sharedstrings.xml")


def _sheet_parts(parts: dict[str, bytes]) -> dict[str, str]:
    """The part that holds each worksheet, by the sheet's name. A chart's sheet has none."""
    by_path = {name.replace("\\", "/").lower(): name for name in parts}
    links = ElementTree.fromstring(parts[by_path["xl/_rels/workbook.xml.rels"]])
    targets = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:].lower()
        for link in links
        if link.attrib["Type"].endswith("/worksheet")
    }
    found = {}
    for sheet in ElementTree.fromstring(parts[by_path["xl/workbook.xml"]]).iterfind("{*}sheets/{*}sheet"):
        link_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if link_id in targets:
            found[sheet.attrib["name"]] = by_path[targets[link_id]]
    return found


def _shown_styles(parts: dict[str, bytes]) -> dict[bytes, Show]:
    """By their number, the styles that show a number as something else."""
    styles = next((part for name, part in parts.items() if name.lower().endswith("styles.xml")), b"<none/>")
    root = ElementTree.fromstring(styles)
    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in root.iterfind("{*}numFmts/{*}numFmt")}
    shows = {number: shown_as(code) for number, code in (_BUILT_IN_FORMATS | own).items()}
    by_style = (shows.get(int(style.get("numFmtId", 0))) for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number: show for number, show in enumerate(by_style) if show}


def _text_cell(cell: re.Match[bytes], text: str) -> bytes:
    prefix, attributes = cell.group("prefix", "attributes")
    if b"t=" in attributes:
        attributes = _TYPE.sub(b"", attributes)
    return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (prefix, attributes, prefix, text.encode(), prefix, prefix)


def _type_of(cell: re.Match[bytes]) -> bytes:
    stated = _TYPE.search(cell["attributes"])
    return stated[1] if stated else b"n"


def _with_errors_as_text(part: bytes) -> bytes:
    return _ERROR_CELL.sub(rb'\1 t="str"', part) if _ERROR_TYPE in part else part


def _with_unsaved_marked(part: bytes, *, never_calculated: bool) -> bytes:
    """A program that writes formulas leaves their values out, or gives all of them 0 and asks for a calculation."""
    if not _FORMULA_END.search(part):
        return part
    only_zeros = never_calculated and all(value[1] == b"0" for value in _FORMULA_VALUE.finditer(part))

    def marked(cell: re.Match[bytes]) -> bytes:
        is_empty_text = _type_of(cell) == b"str"
        return cell[0] if is_empty_text else _text_cell(cell, UNSAVED)

    return re.sub(_VALUELESS % (b"0?" if only_zeros else b""), marked, part)


def _with_numbers_as_shown(part: bytes, styles: dict[bytes, Show]) -> bytes:
    style = rb"""\ss=["'](?P<style>%b)["']""" % b"|".join(styles)
    if not styles or not re.search(style.removeprefix(rb"\s"), part):
        return part

    def shown(cell: re.Match[bytes]) -> bytes:
        return _text_cell(cell, styles[cell["style"]](float(cell["value"]))) if _type_of(cell) == b"n" else cell[0]

    value = rb"<(?:\w+:)?v>(?P<value>[^<]+)</(?:\w+:)?v>\s*</(?:\w+:)?c>"
    return re.sub(_CELL % (rb"""(?:\s+[^\ss][^\s<>]*+)*+""" + style) + b"(?:" + _FORMULA + b")?" + value, shown, part)


def _exact_text(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text a number has only nine decimals, and a date has a time."""

    def exact(cells: pl.Series, values: pl.Series) -> pl.Series:
        if values.null_count() > cells.null_count():
            cells = cells.str.replace(r"^([0-9-]{10}) 00:00:00$", "$1")
        rounded = (cells.cast(pl.Float64, strict=False) != values).fill_null(False)
        return values.cast(pl.String).zip_with(rounded, cells) if rounded.any() else cells

    pairs = zip(text.get_columns(), numbers.get_columns(), strict=True)
    return pl.DataFrame({str(position): exact(*pair) for position, pair in enumerate(pairs)})


def _area(ends: tuple[bytes, ...], first_column: int) -> Area:
    """A range such as B2:C5, among the columns that fastexcel gives, which start at the first that has a cell."""
    left, top, right, bottom = ends
    columns = range(_column_number(left.decode()) - 1 - first_column, _column_number(right.decode()) - first_column)
    return Area(range(int(top) - 1, int(bottom)), columns)


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("@")
    return number


def _read_parts(archive: zipfile.ZipFile, limits: Limits) -> dict[str, bytes]:
    """Refuse a workbook that expands too far.

    fastexcel holds the whole rectangle around a sheet's cells, and a copy of a shared string for each use.
    """
    check_expanded(sum(member.file_size for member in archive.infolist()), limits)
    parts = {name: extract(archive, name, limits) for name in archive.namelist()}
    shared = b"".join(part for name, part in parts.items() if _is_shared_strings(name))
    lengths = dict(enumerate(map(len, _SHARED_STRING.split(shared)[1:])))
    longest = max(lengths.values(), default=0)
    for part in parts.values():
        if b"sheetData" not in part:
            continue
        rows, columns = _extent(part)
        check_size(rows - TOP_ROWS, columns, limits)
        size = rows * columns * _BYTES_A_CELL
        if size + len(part) * longest > limits.max_expanded_bytes:
            size += sum(lengths.get(int(use[1]), 0) for use in _STRING_USE.finditer(part))
        check_expanded(size, limits)
    return parts


def _extent(part: bytes) -> tuple[int, int]:
    """The last row and the last column that have a cell."""
    rows = columns = 0
    for start in range(0, len(part), _BLOCK_BYTES):
        block = part[start : start + _BLOCK_BYTES + _LONGEST_REFERENCE].decode("latin-1")
        reference = pl.first().str.slice(4).str.head(-1)
        letters, number = (
            pl.Series([block])
            .str.extract_all(_CELL_REFERENCE)[0]
            .to_frame()
            .select(
                letters=reference.str.strip_chars_end(string.digits).unique().implode(),
                number=reference.str.strip_chars_start(string.ascii_letters).cast(pl.Int64).max(),
            )
            .row(0)
        )
        columns = max(columns, *map(_column_number, letters), 0)
        rows = max(rows, number or 0)
    return rows, columns
