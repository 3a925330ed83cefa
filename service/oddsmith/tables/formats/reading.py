"""The one way in: from any source of a table to a Table."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.tables.formats.columnar import read_arrow, read_parquet
from oddsmith.tables.formats.delimited import read_delimited
from oddsmith.tables.formats.frames import from_mapping, from_pandas, from_polars, from_records
from oddsmith.tables.formats.json_tables import read_json
from oddsmith.tables.formats.payload import Format, Payload, first_bytes, format_of, gunzip
from oddsmith.tables.formats.workbook import read_workbook
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table, quote


@runtime_checkable
class PandasFrame(Protocol):
    """Recognises a pandas frame without importing pandas."""

    def itertuples(self) -> Any: ...


TableSource = (
    Table | Payload | pl.DataFrame | PandasFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]] | str | Path
)

_READERS: dict[Format, Callable[[Payload, ReadOptions, Limits], Table]] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "json": read_json,
    "ndjson": read_json,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "arrow_file": read_arrow,
    "xlsx": read_workbook,
}
_SIGNATURES: dict[bytes, Format] = {
    b"\xff\xff\xff\xff": "arrow",
    b"ARROW1\0": "arrow_file",
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_GZIP_SIGNATURE = b"\x1f\x8b"
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[\[\]{]|\{\s*["}])')
_NO_OPTIONS, _DEFAULT_LIMITS = ReadOptions(), Limits()


def read_table(source: TableSource, options: ReadOptions = _NO_OPTIONS, limits: Limits = _DEFAULT_LIMITS) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, Payload):
        return _read_payload(source, options, limits)
    if isinstance(source, pl.DataFrame):
        return from_polars(source, options, limits)
    if isinstance(source, str | os.PathLike):
        return _read_payload(file_payload(source), options, limits)
    if isinstance(source, Mapping):
        return from_mapping(source, options, limits)
    if isinstance(source, list | tuple):
        return from_records(source, options, limits)
    if hasattr(source, "itertuples"):
        return from_pandas(source, options, limits)
    if hasattr(source, "column_names"):  # pyarrow
        return from_polars(pl.DataFrame(source), options, limits)
    raise InvalidInput(
        "invalid_table",
        f"A {type(source).__name__} is not a table. Give a data frame, a dict of columns, records or a path.",
    )


def file_payload(name: str | os.PathLike[str]) -> Payload:
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 - Path.expanduser raises for an unknown user
    try:
        # A pipe can be read only once.
        content = path if path.is_file() else path.read_bytes()
        first_bytes(content, 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "not a path")
        raise InvalidInput("unreadable_table", f"Cannot open {quote(path.name)}: {reason}. Check the path.") from None
    return Payload(content, format_of(None, path.name))


def _read_payload(payload: Payload, options: ReadOptions, limits: Limits) -> Table:
    start = first_bytes(payload.content, 256)
    if start.startswith(_GZIP_SIGNATURE):
        payload = replace(payload, content=gunzip(payload.content, limits))
        start = first_bytes(payload.content, 256)
    # A signature outranks the declared type, which browsers and file names often get wrong.
    signed = next((format for signature, format in _SIGNATURES.items() if start.startswith(signature)), None)
    format = signed or payload.format or ("json" if _JSON_START.match(start) else "csv")
    return _READERS[format](payload, options, limits)
