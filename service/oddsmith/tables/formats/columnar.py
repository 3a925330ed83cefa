"""Parquet and Arrow."""

import struct
from collections.abc import Callable
from functools import partial

import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.tables.formats.footprint import ARROW_FILE_MAGIC, Footprint, arrow_footprint, parquet_footprint
from oddsmith.tables.formats.frames import from_polars
from oddsmith.tables.formats.payload import Content, Payload, first_bytes, opened, size_of
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import POLARS_FAILURES, Table, check_expanded, check_size
from oddsmith.tables.types.cells import is_dictionary

_DAMAGE = (
    *POLARS_FAILURES,
    struct.error,
    ArithmeticError,
    LookupError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
)
"""All that damaged bytes raise, from the metadata or from Polars."""


def read_parquet(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    read = partial(pl.read_parquet, glob=False, hive_partitioning=False)
    return from_polars(_load(payload.content, "Parquet", parquet_footprint, read, limits), options, limits)


def read_arrow(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    content = payload.content
    read = _read_arrow_file if first_bytes(content, len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC else pl.read_ipc_stream
    measure = partial(arrow_footprint, file_size=size_of(content))
    return from_polars(_load(content, "Arrow", measure, read, limits), options, limits)


def _read_arrow_file(content: Content) -> pl.DataFrame:
    return pl.scan_ipc(content, glob=False, hive_partitioning=False).collect()


def _load(
    content: Content,
    format: str,
    measure: Callable[..., Footprint],
    read: Callable[[Content], pl.DataFrame],
    limits: Limits,
) -> pl.DataFrame:
    try:
        with opened(content) as file:
            footprint = measure(file)
        check_size(footprint.rows, 0, limits, cells=footprint.values)
        check_expanded(max(footprint.size, 8 * footprint.values), limits)
        frame = read(content)
    except _DAMAGE as error:
        if isinstance(error, pl.exceptions.DuplicateError) or "duplicate" in str(error).lower():
            raise InvalidInput(
                "duplicate_column", "Two of the table's columns have one name. Rename or remove one."
            ) from None
        detail = f"The file is not {format}, is damaged or cut short, or repeats a column's name. Export it again."
        raise InvalidInput("unreadable_table", detail) from None
    # Cells that share a dictionary's long string are small until they are read one by one.
    if footprint.rows * footprint.size > limits.max_expanded_bytes:
        check_expanded(
            sum(_text_bytes(each.alias("")) for each in frame.get_columns() if not each.dtype.is_numeric()), limits
        )
    return frame


def _text_bytes(series: pl.Series) -> float:
    if isinstance(series.dtype, pl.String):
        lengths = series.str.len_bytes()
    elif is_dictionary(series):
        lengths = series.cat.len_bytes()
    elif isinstance(series.dtype, pl.Binary):
        lengths = series.bin.size()
    else:
        return 0
    return float(lengths.cast(pl.UInt64).sum())
