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
from oddsmith.tables.formats.archives import unzip
from oddsmith.tables.formats.columnar import is_simple_arrow, read_arrow, read_parquet
from oddsmith.tables.formats.delimited import read_delimited
from oddsmith.tables.formats.foreign import foreign_format, refuse_foreign
from oddsmith.tables.formats.frames import from_arrow, from_mapping, from_pandas, from_polars, from_records
from oddsmith.tables.formats.json_tables import has_many_containers, read_json
from oddsmith.tables.formats.payload import Format, Payload, Signatures, all_bytes, first_bytes, format_of, gunzip
from oddsmith.tables.formats.statistical import SAS, SAS_TRANSPORT, SPSS, SPSS_PORTABLE, STATA
from oddsmith.tables.formats.workbook import read_xls, read_xlsx
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table, quote


@runtime_checkable
class PandasFrame(Protocol):
    """Recognises a pandas frame without importing pandas."""

    def itertuples(self) -> Any: ...


TableSource = (
    Table | Payload | pl.DataFrame | PandasFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]] | str | Path
)

Reader = Callable[[Payload, ReadOptions, Limits], Table]

_READERS: dict[Format, Reader] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "json": read_json,
    "ndjson": read_json,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "arrow_file": read_arrow,
    "xlsx": read_xlsx,
}
_SIGNATURES: dict[bytes, Reader] = {
    rb"\xff\xff\xff\xff|ARROW1\0": read_arrow,
    rb"PAR1[\x15\x16]": read_parquet,
    rb"PK\x03\x04": read_xlsx,
    rb"\xd0\xcf\x11\xe0": read_xls,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": STATA.read,
    rb"\$FL[23]@": SPSS.read,
    rb".{40}[A-Z0-9 -]{0,20}SPSS PORT FILE": SPSS_PORTABLE.read,
    rb"\0{12}\xc2\xea\x81\x60": SAS.read,
    rb"HEADER RECORD\*{7}LIB": SAS_TRANSPORT.read,
}
_SIGNED = Signatures(_SIGNATURES)
_START_BYTES = 512
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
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
        return from_arrow(source, options, limits)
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


def may_expand(payload: Payload) -> bool:
    """Whether a short payload could take much memory or time before any limit refuses it.

    Text seldom can, nor Arrow, whose headers give each buffer's size. What other formats say of their size is a claim.
    """
    start = first_bytes(payload.content, _START_BYTES)
    if start.startswith((_GZIP_SIGNATURE, *_ZIP_SIGNATURES)):
        return True
    if is_arrow_table(payload):
        return not is_simple_arrow(payload.content)
    reader = _reader(payload, start)
    return has_many_containers(all_bytes(payload.content)) if reader is read_json else reader is not read_delimited


def is_arrow_table(payload: Payload) -> bool:
    start = first_bytes(payload.content, _START_BYTES)
    return (_SIGNED.match(start) or _READERS[payload.format or "csv"]) is read_arrow


def _read_payload(payload: Payload, options: ReadOptions, limits: Limits, *, zipped: bool = False) -> Table:
    start = first_bytes(payload.content, _START_BYTES)
    if start.startswith(_GZIP_SIGNATURE):
        payload = replace(payload, content=gunzip(payload.content, limits))
        start = first_bytes(payload.content, _START_BYTES)
    if start.startswith(_ZIP_SIGNATURES) and (unzipped := unzip(payload, limits)):
        if zipped:
            raise foreign_format("a zip inside a zip", "Send the inner one.")
        member, warnings = unzipped
        table = _read_payload(member, options, limits, zipped=True)
        table.warnings[:0] = warnings
        return table
    return _reader(payload, start)(payload, options, limits)


def _reader(payload: Payload, start: bytes) -> Reader:
    # A signature outranks the declared type, which browsers and file names often get wrong.
    if signed := _SIGNED.match(start):
        return signed
    if _JSON_START.match(start):
        return _READERS[payload.format or "json"]
    refuse_foreign(payload.content, start)
    return _READERS[payload.format or "csv"]
