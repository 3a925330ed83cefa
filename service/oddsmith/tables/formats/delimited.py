"""CSV and TSV. Polars reads a standard file as it is; any other is first rewritten as one."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InvalidInput, Place
from oddsmith.limits import Limits
from oddsmith.tables.formats.dialect import Dialect, sniff, split_rows, without_notes
from oddsmith.tables.formats.margins import keep_rows, without_margins
from oddsmith.tables.formats.payload import (
    Content,
    Payload,
    all_bytes,
    as_utf8,
    first_bytes,
    opened,
    size_of,
    wrong_encoding,
)
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import POLARS_FAILURES, Cells, Table, assemble, check_size
from oddsmith.tables.types.missing import MISSING_MARKERS
from oddsmith.tables.types.numerals import MAYBE_THOUSANDS
from oddsmith.tables.types.text import mask

_BLOCK_BYTES = 1 << 18
_SMALL_BYTES = 1 << 14
_FEW_CELLS = 10_000_000
_ZLIB_MAGIC = (b"x\x01", b"x^", b"x\xda")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SHORT_INTEGER = re.compile(r"-?[0-9]{1,15}")
Schema = dict[str, type[pl.DataType]]


def read_delimited(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    content = as_utf8(payload, options)
    if first_bytes(content, 2) in _ZLIB_MAGIC:
        content = b"\xef\xbb\xbf" + all_bytes(content)  # Or Polars would try to decompress a header such as x^2.
    dialect = sniff(content, options, limits)
    warnings = []
    if shortened := without_notes(content, dialect):
        content, notice = shortened
        dialect = sniff(content, options, limits)
        warnings.append(notice)
    table = _parse(content, dialect.header_lines, dialect, options, limits) if dialect.standard else None
    table = table and _without_blank_lines(table, content, dialect)
    if table is None:
        table = _parse(_rewrite(content, dialect, options, limits), 1, dialect, options, limits)
    if table is None:
        raise InvalidInput("unreadable_table", "The file cannot be read as a CSV. Check its quotes and `delimiter`.")
    table.hint = lambda name: dialect.header.hint(name) or "Check the name, or set `header_row` or `delimiter`."
    table.warnings += [*dialect.header.warnings, *warnings]
    return without_margins(table, empty_rows_count=options.answers_each_row)


def _scan(content: Content, skip: int, delimiter: str, schema: Schema, marker: str | None = None) -> pl.LazyFrame:
    return pl.scan_csv(
        content,
        has_header=False,
        separator=delimiter,
        skip_lines=skip,
        schema=schema,
        null_values={name: marker for name, dtype in schema.items() if dtype != pl.String} if marker else None,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )


def _parse(content: Content, skip: int, dialect: Dialect, options: ReadOptions, limits: Limits) -> Table | None:
    """Read with numbers parsed at once where the sample suggests it, else as text. None if Polars cannot."""
    as_text: Schema = {str(position): pl.String for position in range(len(dialect.names))}
    text = _scan(content, skip, dialect.delimiter, as_text)
    if not _is_safe_to_parse(text, size_of(content), len(as_text), limits):
        return None
    numbers, marker = _number_columns(content, dialect, options)
    attempts = [_scan(content, skip, dialect.delimiter, as_text | numbers, marker), text] if numbers else [text]
    for attempt in attempts:
        with contextlib.suppress(*POLARS_FAILURES):
            frame = attempt.collect()
            columns = [_cells(series, text) for series in frame.get_columns()]
            return assemble(dialect.names, columns, frame.height, options, limits)
    return None


def _is_safe_to_parse(text: pl.LazyFrame, size: int, width: int, limits: Limits) -> bool:
    """Refuse a file past the limits. False for one that is mostly blank lines, which Polars would pad to full rows."""
    if size <= limits.max_rows and size * width <= min(limits.max_cells, _FEW_CELLS):
        return True
    try:
        rows = text.select(pl.len()).collect().item()
    except POLARS_FAILURES:
        return False
    if rows * width > size:
        return False
    check_size(rows, width, limits)
    return True


def _cells(series: pl.Series, text: pl.LazyFrame) -> Cells:
    as_written = None if series.dtype == pl.String else partial(_column, text, series.name)
    return Cells(series, typed=False, as_written=as_written, from_text=as_written is not None)


def _column(text: pl.LazyFrame, name: str) -> pl.Series:
    return text.select(name).collect().to_series()


def _number_columns(content: Content, dialect: Dialect, options: ReadOptions) -> tuple[Schema, str | None]:
    """The columns that lose nothing by skipping text, and the word that marks their missing cells."""
    if options.decimal == "," or size_of(content) < _SMALL_BYTES:
        return {}, None
    fractions: Schema = {}
    integers: Schema = {}
    marker = None
    for position, column in enumerate(zip(*dialect.sample, strict=False)):
        cells = [cell for cell in column if cell.lower() not in MISSING_MARKERS]
        if position >= len(dialect.names) or not cells or not all(map(_PLAIN_NUMBER.fullmatch, cells)):
            continue
        marker = marker or next((cell for cell in column if cell and cell.lower() in MISSING_MARKERS), None)
        if all(map(_SHORT_INTEGER.fullmatch, cells)):
            integers[str(position)] = pl.Int64
        elif any("." in cell and not MAYBE_THOUSANDS.fullmatch(cell) and float(cell) % 1 for cell in cells):
            fractions[str(position)] = pl.Float64
    # Ruling out 007 takes a pass over the file, which pays only when many columns hold integers.
    if 4 * len(integers) <= len(fractions) + 4 or _has_zero_padding(content, dialect.delimiter):
        integers = {}
    return fractions | integers, marker if fractions or integers else None


def _blocks(content: Content, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    with opened(content) as file:
        while len(block := file.read(_BLOCK_BYTES)) > overlap:
            yield np.frombuffer(block, np.uint8)
            file.seek(-overlap, io.SEEK_CUR)


def _has_zero_padding(content: Content, delimiter: str) -> bool:
    for block in _blocks(content, overlap=2):
        before = block[:-2]
        starts_field = (before == ord(delimiter)) | (before <= ord('"'))
        if (starts_field & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10)).any():
            return True
    return False


def _without_blank_lines(table: Table, content: Content, dialect: Dialect) -> Table | None:
    """Polars pads short rows and blank lines with nulls; the count of delimiters tells whether it met any.

    None unless the blank lines explain all that are lacking.
    """
    columns = [cells.series for cells in table.columns.values()]
    gaps = len(dialect.names) - 1
    if not gaps or not columns[-1].has_nulls():
        return table
    within_cells = sum(
        int(series.str.count_matches(dialect.delimiter, literal=True).sum())
        for series in columns
        if series.dtype == pl.String
    )
    present = sum(np.count_nonzero(block == ord(dialect.delimiter)) for block in _blocks(content))
    lacking = table.rows * gaps + dialect.header_delimiters + within_cells - present
    if not lacking:
        return table
    empty = mask(reduce(pl.Series.__and__, (series.is_null() for series in columns)))
    return replace(keep_rows(table, ~empty), origins=None) if lacking == gaps * np.count_nonzero(empty) else None


def _rewrite(content: Content, dialect: Dialect, options: ReadOptions, limits: Limits) -> bytes:
    """The same rows with standard quotes and line ends, or an error that names the first row at fault."""
    width, number = len(dialect.names), 0
    standard = io.BytesIO()
    with (
        io.TextIOWrapper(opened(content), "utf-8-sig", newline="") as file,
        io.TextIOWrapper(standard, "utf-8", newline="") as out,
    ):
        writer = csv.writer(out, delimiter=dialect.delimiter)
        writer.writerow(range(width))
        lines = _tightened(islice(file, dialect.header_lines, None), dialect.delimiter, limits)
        try:
            for row in split_rows(lines, dialect.delimiter, strict=True):
                if len(row) <= 1 < width and _is_blank(row):
                    continue
                number += 1
                check_size(number, width, limits)
                writer.writerow(row if len(row) == width else _fit(row, number, dialect))
        except UnicodeDecodeError:
            raise wrong_encoding(options.encoding) from None
        except csv.Error:
            detail = (
                f"Row {number + 1} has a quote that is not closed where its cell ends. "
                'Put the whole cell in quotes, and write a quote within it as "".'
            )
            raise InvalidInput("unreadable_table", detail, [Place(row=number + 1)]) from None
        out.flush()
        return standard.getvalue()


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _tightened(lines: Iterator[str], delimiter: str, limits: Limits) -> Iterator[str]:
    """The lines without spaces after closing quotes, each checked for width before it is split."""
    padded_quote = re.compile(rf'" +(?={re.escape(delimiter)}|[\r\n]|$)')
    for line in lines:
        if len(line) > _BLOCK_BYTES:
            check_size(0, line.count(delimiter), limits)
        yield padded_quote.sub('"', line) if '" ' in line else line


def _fit(row: list[str], number: int, dialect: Dialect) -> list[str]:
    """A row of another width, if no cell of it can have moved to the wrong column."""
    width = len(dialect.names)
    lacks_unnamed = len(row) < width and not any(dialect.names[len(row) :])
    ends_like_header = len(row) == len(dialect.header.names) > width and _is_blank(row[width:])
    ends_in_space = dialect.delimiter == " " and len(row) > width and _is_blank(row[width:])
    if lacks_unnamed or ends_like_header or ends_in_space or _is_blank(row):
        return (row + [""] * width)[:width]
    remedy = (
        "Put quotes around any cell that holds the delimiter"
        if len(row) > width
        else "Give it a field for each column, empty if need be, or remove it"
    )
    detail = (
        f"The header has {width} fields, but row {number} has {len(row)}. {remedy}; or set `delimiter` or `header_row`."
    )
    raise InvalidInput("ragged_rows", detail, [Place(row=number)])
