"""A table and its options as the body of a request, which the server reads as the library would read the table."""

import datetime
import decimal
import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl
from pydantic_core import from_json, to_json

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.operations.schemas import DatasetIdentity
from oddsmith.progress import Progress
from oddsmith.tables import MEDIA_TYPES, Payload, Table, TableSource, file_payload, read_table, write_table
from oddsmith.tables.formats.frames import built_in
from oddsmith.tables.formats.payload import opened, size_of
from oddsmith.tables.table import Cells
from oddsmith.tables.types.labels import Meanings, as_values
from oddsmith.tables.types.times import time_text

Source = TableSource | DatasetIdentity | None
"""A table, a stored one, or None beside the option `dataset`."""
Parts = dict[str, Any]
"""Keyword arguments for httpx."""

CHUNK_BYTES = 1024**2
_UNLIMITED = Limits(**dict.fromkeys(Limits.model_fields, 2**62))
"""The limits that count are the server's."""


def plain_options(options: Mapping[str, Any], source: Source = None) -> dict[str, Any]:
    """The options in JSON's types, without those that are None."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, DatasetIdentity):
        given["dataset"] = source.id
    # A form's empty field counts as absent, so the option would silently take its default.
    if empty := [name for name, value in given.items() if isinstance(value, str) and not value]:
        raise InvalidInput("invalid_option", f"`{empty[0]}` is empty. Give it a value, or leave it out.")
    try:
        return from_json(to_json(given, fallback=_as_list))
    except (ValueError, AttributeError):
        raise InvalidInput("invalid_option", "Options hold valid text, numbers, booleans, lists and dicts.") from None


def _as_list(array: Any) -> Any:
    return array.to_list() if isinstance(array, pl.Series) else array.tolist()


@contextmanager
def table_body(source: Source, options: dict[str, Any], on_upload: Progress) -> Iterator[Parts]:
    """Records go as JSON, which knows an absent cell from a null; frames as Arrow; and files as they are."""
    if source is None or isinstance(source, DatasetIdentity):
        yield json_body(options)
    elif isinstance(source, list | tuple):
        yield json_body({**options, "data": source})
    else:
        payload = _as_payload(source)
        fields = {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()}
        with opened(payload.content) as file:
            upload = _Upload(file, size_of(payload.content), on_upload)
            yield {"data": fields, "files": {"data": ("table", upload, _media_type(payload))}}


def json_body(members: dict[str, Any], **headers: str) -> Parts:
    try:
        # Unlike quicker encoders, this one keeps Infinity apart from null, for the server to refuse.
        content = json.dumps(members, separators=(",", ":"), default=_plain_cell).encode()
    except (TypeError, ValueError, RecursionError):
        raise InvalidInput("invalid_table", "Give each record as a dict from column names to single values.") from None
    return {"content": content, "headers": {"Content-Type": "application/json", **headers}}


def _plain_cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    value = built_in(value)
    if isinstance(value, datetime.timedelta):
        return time_text(value.total_seconds(), with_days=True)
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        return str(value) if value == value else None
    # Anything else is not a single value, which the server says if it needs the column.
    return value if isinstance(value, str | int | float | None) else []


def _media_type(payload: Payload) -> str:
    media_type = MEDIA_TYPES[payload.format] if payload.format else "application/octet-stream"
    return f"{media_type}; charset={payload.charset}" if payload.charset else media_type


def _as_payload(source: TableSource) -> Payload:
    if isinstance(source, Payload):
        return source
    if isinstance(source, str | os.PathLike):
        return file_payload(source)
    if isinstance(source, pl.DataFrame):
        source = {series.name: series.to_list() if series.dtype == pl.Object else series for series in source}
    table = read_table(source, limits=_UNLIMITED)
    frame = pl.DataFrame({name: _series(cells) for name, cells in table.columns.items()})
    levels = _levels_that_are_no_text(table)
    return Payload(_with_dictionaries(frame, levels) if levels else write_table(frame, "arrow"), "arrow")


def _series(cells: Cells) -> pl.Series:
    if cells.nested is None:
        return cells.as_sent()
    return pl.Series([[0] if nested else None for nested in cells.nested])


def _levels_that_are_no_text(table: Table) -> dict[str, Meanings]:
    """The declared levels of each categorical of integers or booleans."""
    dtypes = {name: cells.series.dtype for name, cells in table.columns.items() if not cells.typed}
    levels = {
        name: as_values(dtype.categories.to_list()) for name, dtype in dtypes.items() if isinstance(dtype, pl.Enum)
    }
    return {name: values for name, values in levels.items() if values}


def _with_dictionaries(frame: pl.DataFrame, levels: dict[str, Meanings]) -> bytes:
    """The frame as Arrow. Polars would write every categorical as one of text."""
    import pyarrow as pa

    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    for name, declared in levels.items():
        codes = frame[name].to_physical().cast(pl.Int32).rechunk().to_arrow()
        column = pa.DictionaryArray.from_arrays(codes, declared, ordered=True)
        table = table.set_column(frame.get_column_index(name), name, column)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


class _Upload(io.RawIOBase):
    """A file that says how much of it has been sent. httpx rewinds it for each try."""

    def __init__(self, file: BinaryIO, size: int, progress: Progress) -> None:
        self._file, self._size, self._progress = file, size, progress

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, _size: int = -1) -> bytes:
        sent = self._file.tell()
        self._progress(sent / self._size if sent < self._size else 1.0)
        # Larger pieces than httpx asks for are much quicker. A file that has grown ends where it was measured.
        return self._file.read(min(CHUNK_BYTES, self._size - sent))
