"""Parquet and Arrow. Polars is the quicker reader, and pyarrow takes the files that it cannot read whole."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from oddsmith.errors import InvalidInput, OddsmithError
from oddsmith.limits import Limits
from oddsmith.tables.formats.arrow_tables import arrow_cells, frame_cells, needs_pyarrow
from oddsmith.tables.formats.footprint import (
    ARROW_FILE_MAGIC,
    Footprint,
    arrow_footprint,
    column_chunks,
    has_short_headers,
    parquet_footprint,
)
from oddsmith.tables.formats.payload import Content, Payload, first_bytes, opened, size_of
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import POLARS_FAILURES, Cells, Table, assemble, check_expanded, check_size
from oddsmith.tables.types.text import is_dictionary

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.parquet import FileMetaData

_FEW_SHARED_BYTES = 32 * 1024**2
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
"""All that damaged bytes raise, from the metadata or from either library."""


def read_parquet(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    from pyarrow.parquet import ParquetFile

    content = payload.content
    with _failures_refused("Parquet"), ParquetFile(_source(content)) as file:
        footprint = parquet_footprint(file.metadata)
        _check_footprint(footprint, limits)
        schema = file.schema_arrow
        quickly = partial(pl.read_parquet, content, glob=False, hive_partitioning=False)
        columns = _columns(schema, quickly, partial(_any_parquet, content, file.metadata, schema))
    _check_texts(columns, limits)  # the footer's sizes are those of encoded text, and need not be true
    return _table(schema.names, columns, options, limits)


def read_arrow(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    content = payload.content
    with _failures_refused("Arrow"):
        with opened(content) as file:
            footprint = arrow_footprint(file, size_of(content))
        _check_footprint(footprint, limits)
        names, columns = _plain_stream(content) if footprint.is_plain else _any_arrow(content)
    # Cells that share a long text are small until they are read one by one.
    if footprint.rows * footprint.size > limits.max_expanded_bytes:
        _check_texts(columns, limits)
    return _table(names, columns, options, limits)


def is_simple_arrow(content: Content) -> bool:
    """False for many batches or columns, or a dictionary whose long text many cells may share."""
    with _failures_refused("Arrow"), opened(content) as file:
        if not has_short_headers(file, size_of(content)):
            return False
        file.seek(0)
        footprint = arrow_footprint(file, size_of(content))
    return footprint.is_plain or footprint.rows * footprint.size <= _FEW_SHARED_BYTES


def _plain_stream(content: Content) -> tuple[list[str], list[Cells]]:
    """What the client sends, which is worth sparing a look at its schema."""
    try:
        frame = pl.read_ipc_stream(content)
    except POLARS_FAILURES:
        return _any_arrow(content)
    return frame.columns, frame_cells(frame)


def _any_arrow(content: Content) -> tuple[list[str], list[Cells]]:
    from pyarrow import ipc

    is_file = first_bytes(content, len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC
    quickly = partial(_arrow_file if is_file else pl.read_ipc_stream, content)
    with _source(content) as source:
        try:
            reader = ipc.open_file(source) if is_file else ipc.open_stream(source)
        except TypeError:
            frame = _despite_pandas(quickly)
            return frame.columns, frame_cells(frame)
        return reader.schema.names, _columns(reader.schema, quickly, lambda: arrow_cells(_validated(reader.read_all())))


def _despite_pandas(quickly: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Once pandas has registered its types in this process, pyarrow fails on a categorical of intervals."""
    try:
        return quickly()
    except POLARS_FAILURES:
        raise NotImplementedError("pandas' intervals as a categorical with gaps") from None


def _source(content: Content) -> "pa.NativeFile":
    import pyarrow as pa

    return pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content))


def _arrow_file(content: Content) -> pl.DataFrame:
    return pl.scan_ipc(content, glob=False, hive_partitioning=False).collect()


def _validated(table: "pa.Table") -> "pa.Table":
    """pyarrow trusts an Arrow file's offsets and indices unless it is told to check them."""
    table.validate(full=True)
    return table


def _any_parquet(content: Content, metadata: "FileMetaData", schema: "pa.Schema") -> list[Cells]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    # As a dictionary, a long text that many cells share is held once.
    texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    encoded = {chunk.path_in_schema for chunk in column_chunks(metadata) if chunk.has_dictionary_page}
    with ParquetFile(_source(content), metadata=metadata, read_dictionary=list(encoded.intersection(texts))) as file:
        columns = arrow_cells(_validated(file.read()))
    return [
        Cells(each.series.cast(pl.String)) if name in texts else each
        for name, each in zip(schema.names, columns, strict=True)
    ]


def _columns(
    schema: "pa.Schema", quickly: Callable[[], pl.DataFrame], thoroughly: Callable[[], list[Cells]]
) -> list[Cells]:
    if len(set(schema.names)) == len(schema.names) and not needs_pyarrow(schema):
        with suppress(*POLARS_FAILURES):
            return frame_cells(quickly())
    return thoroughly()


@contextmanager
def _failures_refused(format: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, OddsmithError):
        raise
    except NotImplementedError as error:
        detail = f"The {format} file uses something that cannot be read ({str(error)[:200]}). Export it without that."
        raise InvalidInput("unreadable_table", detail) from None
    except BaseException as error:
        from pyarrow import ArrowException

        if not isinstance(error, (*_DAMAGE, ArrowException)):
            raise
        detail = f"The file is not {format}, or is damaged or cut short. Export it again."
        raise InvalidInput("unreadable_table", detail) from None


def _check_footprint(footprint: Footprint, limits: Limits) -> None:
    check_size(footprint.rows, 0, limits, cells=footprint.values)
    check_expanded(max(footprint.size, 8 * footprint.values), limits)


def _check_texts(columns: list[Cells], limits: Limits) -> None:
    check_expanded(sum(_text_bytes(each.series.alias("")) for each in columns), limits)


def _table(names: list[str], columns: list[Cells], options: ReadOptions, limits: Limits) -> Table:
    return assemble(names, columns, len(columns[0].series) if columns else 0, options, limits)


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
