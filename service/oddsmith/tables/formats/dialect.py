"""What the top of a CSV tells about the whole: its delimiter, its header, and the columns that hold plain numbers."""

import codecs
import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from oddsmith.errors import TooLarge
from oddsmith.limits import Limits
from oddsmith.schemas import Notice
from oddsmith.tables.formats.header import Header, read_header, top_rows
from oddsmith.tables.formats.notes import LAST_ROWS, could_be_note, find_notes, notes_warning
from oddsmith.tables.formats.payload import Content, first_bytes, opened, size_of, wrong_encoding
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import check_size
from oddsmith.tables.types.dates import looks_like_date
from oddsmith.tables.types.numerals import looks_like_number

if TYPE_CHECKING:
    from _csv import Reader

_TOP_BYTES = 1 << 16
_BYTES_A_COLUMN = 400
_MOST_LINES = 10_000
_DELIMITERS = "\t;|,"
"""In order of preference: where two fit equally, the commas are decimal marks."""
_NO_DELIMITER = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[,;\t]*[\r\n]*', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]
    header: Header
    sample: list[list[str]]
    """The first rows below the header."""
    header_lines: int
    """Lines up to the end of the header."""
    header_delimiters: int
    """Delimiters in those lines."""
    standard: bool
    """Whether line ends and quotes are as RFC 4180 has them."""


def split_rows(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def sniff(content: Content, options: ReadOptions, limits: Limits) -> Dialect:
    lines = _top_lines(content, options, limits)
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    body = lines[bool(hint) :]
    delimiter = options.delimiter or (hint[1] if hint and hint[1] != '"' else _likeliest_delimiter(body, options))
    check_size(0, max((line.count(delimiter) for line in body[:5] if '"' not in line), default=0), limits)
    parsed = list(islice(_numbered_rows(body, delimiter), top_rows(options)))
    rows = [row for row, _ in parsed]
    header = read_header(rows, options)
    header_lines = (parsed[header.end - 1][1] if header.end else 0) + bool(hint)
    sample = [row for row in rows[header.end :] if any(map(str.strip, row))]
    top = "".join(lines)
    return Dialect(
        delimiter=delimiter,
        names=_names(header.names, sample, quoted=all(line[0] in '"\r\n' for line in lines[header_lines:])),
        header=header,
        sample=sample,
        header_lines=header_lines,
        header_delimiters=sum(line.count(delimiter) for line in lines[:header_lines]),
        standard=not any(line.endswith("\r") for line in lines) and f'{delimiter} "' not in top and '\n "' not in top,
    )


def without_notes(content: Content, dialect: Dialect) -> tuple[bytes, Notice] | None:
    """The file up to the end of its table, if notes follow that."""
    size = size_of(content)
    with opened(content) as file:
        file.seek(max(size - _TOP_BYTES, 0))
        lines = file.read().splitlines(keepends=True)
    # The first line is the header, or may be only a part of a row.
    rows_backwards = _rows_backwards(lines[dialect.header_lines if size <= _TOP_BYTES else 1 :])
    width = len(dialect.names)
    last_line = next(rows_backwards, None)
    if last_line is None or not could_be_note(_lone_row(last_line, dialect), width):
        return None
    lines = [last_line, *islice(rows_backwards, LAST_ROWS - 1)][::-1]
    rows = [_lone_row(line, dialect) for line in lines]
    start = find_notes(rows, dialect.sample, width)
    if start is None:
        return None
    return first_bytes(content, size - sum(map(len, lines[start:]))), notes_warning(rows[start:])


def _rows_backwards(lines: list[bytes]) -> Iterator[bytes]:
    """The text of each row from the last up, with the lines of a quoted cell joined."""
    end = len(lines)
    in_quotes = False
    for start in reversed(range(len(lines))):
        in_quotes ^= lines[start].count(b'"') % 2 == 1
        if not in_quotes:
            yield b"".join(lines[start:end])
            end = start


def _lone_row(line: bytes, dialect: Dialect) -> list[str]:
    return next((row for row, _ in _numbered_rows([line.decode(errors="replace")], dialect.delimiter)), [])


def _top_lines(content: Content, options: ReadOptions, limits: Limits) -> list[str]:
    """The first whole lines, however wide the table is."""
    for size in (_TOP_BYTES, _TOP_BYTES + _BYTES_A_COLUMN * limits.max_columns):
        top = first_bytes(content, size)
        whole = len(top) < size
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(top, final=whole)
        except UnicodeDecodeError:
            raise wrong_encoding(options.encoding) from None
        if "\0" in text[:8]:  # UTF-16
            raise wrong_encoding(options.encoding)
        lines = io.StringIO(text, newline="").readlines()[: None if whole else -1]
        ends = list(islice(_row_ends(lines), top_rows(options)))
        if whole or len(ends) >= top_rows(options) // 2 or len(lines) >= _MOST_LINES:
            needed = ends[-1] if len(ends) == top_rows(options) else _MOST_LINES
            return lines[: max(needed, 4 * top_rows(options))]
    if not lines:
        raise TooLarge("table_too_large", f"The first line has over {size:,} bytes. Check that the file is a table.")
    return lines


def _row_ends(lines: list[str]) -> Iterator[int]:
    """The count of lines up to the end of each row, given that a quoted cell may hold many."""
    in_quotes = False
    for count, line in enumerate(islice(lines, _MOST_LINES), 1):
        in_quotes ^= line.count('"') % 2 == 1
        if not in_quotes:
            yield count


def _numbered_rows(lines: list[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the count of lines up to its end."""
    reader = split_rows(lines, delimiter)
    with contextlib.suppress(csv.Error):
        for row in reader:
            yield [cell.strip() for cell in row], reader.line_num


def _likeliest_delimiter(lines: list[str], options: ReadOptions) -> str:
    """The one that gives the most rows the same number of fields."""
    lines = lines[(options.header_row or 1) - 1 :]
    lines = lines[: max([top_rows(options), *islice(_row_ends(lines), top_rows(options))])]
    top = "".join(lines)
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in top]
    if len(candidates) > 1:
        candidates.sort(key=lambda delimiter: -_agreeing_lines(lines, delimiter))
    if not candidates and _is_spaced(lines):
        return " "
    best = candidates[0] if candidates else ","
    if best == "," and lines and "," not in lines[0] and all(map(looks_like_number, filter(str.strip, lines[1:]))):
        return _NO_DELIMITER  # One column, whose commas are within its numbers.
    return best


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces part the fields, as R's write.table has it, and not the words or the unit of a single column."""
    header, *rows = [row for row, _ in _numbered_rows(lines, " ") if any(row)] or [[]]
    widths = {len(row) - (row[-1] == "") for row in rows}
    aligned = len(widths) == 1 and len(rows[0]) > 2 and abs(len(rows[0]) - len(header)) <= 1
    return aligned and any(map(looks_like_number, rows[0])) and not looks_like_date(" ".join(rows[0]))


def _agreeing_lines(lines: list[str], delimiter: str) -> int:
    """Lines and not rows are counted, since under a wrong delimiter each line of a quoted cell is a row."""
    widths: Counter[int] = Counter()
    start = 0
    for row, end in _numbered_rows(lines, delimiter):
        if len(row) > 1:
            widths[len(row)] += end - start
        start = end
    # A header may be one field short of its rows, or one over.
    return max((count + bool(widths[width - 1] or widths[width + 1]) for width, count in widths.items()), default=0)


def _names(header: list[str], sample: list[list[str]], *, quoted: bool) -> list[str]:
    """A name for each field of the rows, which may have a last delimiter more or less than the header."""
    widths = {len(row) for row in sample}
    if len(widths) != 1 or (width := widths.pop()) == len(header):
        return header
    if width < len(header):
        return header if any(header[width:]) else header[:width]
    if not any(cell for row in sample for cell in row[len(header) :]):
        return header + [""] * (width - len(header))
    first = [row[0] for row in sample]
    numbered = first == [str(number) for number in range(1, len(first) + 1)] and len(first) > 2
    # R's write.table gives its row names no heading.
    row_names = width == len(header) + 1 and (numbered or (quoted and len(set(first)) == len(first) > 2))
    return ["", *header] if row_names else header
