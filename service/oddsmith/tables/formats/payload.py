"""A table as bytes, and how its format is told."""

import codecs
import gzip
import io
import re
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO, Generic, Literal, TypeVar

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import check_expanded, quote

Format = Literal["csv", "tsv", "json", "ndjson", "parquet", "arrow", "arrow_file", "xlsx"]
Content = bytes | Path
Meaning = TypeVar("Meaning")

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
    "arrow_file": "application/vnd.apache.arrow.file",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_BY_MEDIA_TYPE: dict[str, Format] = {
    **{media_type: format for format, media_type in MEDIA_TYPES.items()},
    "application/csv": "csv",
    "application/jsonl": "ndjson",
    "application/ndjson": "ndjson",
    "application/x-parquet": "parquet",
}
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".ndjson": "ndjson",
    ".jsonl": "ndjson",
    ".parquet": "parquet",
    ".arrows": "arrow",
    ".arrow": "arrow_file",
    ".feather": "arrow_file",
    ".xlsx": "xlsx",
}
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Payload:
    """A table not yet parsed. With no `format`, the content tells it."""

    content: Content
    format: Format | None = None
    charset: str | None = None
    catalog: bytes | None = None
    """The value labels of a SAS file, which came beside it in a zip."""


class Signatures(Generic[Meaning]):
    """What a file is, by the first of some patterns that its start matches. They may have no groups of their own."""

    def __init__(self, meanings: dict[bytes, Meaning]) -> None:
        self._any = re.compile(b"|".join(b"(%b)" % pattern for pattern in meanings), re.DOTALL)
        self._meanings = list(meanings.values())

    def match(self, start: bytes) -> Meaning | None:
        found = self._any.match(start)
        return self._meanings[found.lastindex - 1] if found and found.lastindex else None


def format_of(media_type: str | None, filename: str | None = None) -> Format | None:
    declared = _BY_MEDIA_TYPE.get((media_type or "").partition(";")[0].strip().lower())
    return declared or _BY_SUFFIX.get(PurePath((filename or "").lower().removesuffix(".gz")).suffix)


def opened(content: Content) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def first_bytes(content: Content, count: int) -> bytes:
    with opened(content) as file:
        return file.read(count)


def all_bytes(content: Content) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


def size_of(content: Content) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def gunzip(content: Content, limits: Limits) -> bytes:
    """Decompress, having first measured the result without keeping it."""
    try:
        with opened(content) as file, gzip.GzipFile(fileobj=file) as expanding:
            while expanding.read(_BLOCK_BYTES):
                check_expanded(expanding.tell(), limits)
            size = expanding.tell()
            expanding.rewind()
            return expanding.read(size)
    except (OSError, EOFError, zlib.error):
        raise InvalidInput("unreadable_table", "The gzip data is damaged or cut short. Send it again.") from None


def as_utf8(payload: Payload, options: ReadOptions) -> Content:
    """The content in UTF-8, which it is taken to be in already unless told otherwise."""
    encoding = options.encoding or payload.charset
    if encoding is None or encoding.lower() in ("utf-8", "utf8"):
        return payload.content
    try:
        if codecs.lookup(encoding).name in _NOT_CHARSETS:
            raise LookupError(encoding)
        return all_bytes(payload.content).decode(encoding).encode()
    except LookupError:
        detail = f"{quote(encoding)} is not a known encoding. Set `encoding` to a name such as utf-8 or cp1252."
        raise InvalidInput("invalid_encoding", detail) from None
    except ValueError:
        raise wrong_encoding(encoding) from None


def wrong_encoding(encoding: str | None) -> InvalidInput:
    return InvalidInput(
        "invalid_encoding",
        f"The file is not text in {quote(encoding or 'utf-8')}. "
        "Set `encoding` to the one it was saved in, such as cp1252 or utf-16, or save it as UTF-8.",
    )
