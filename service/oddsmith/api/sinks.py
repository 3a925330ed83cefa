"""Where a body's bytes go as they arrive. Sinks can be chained, and may block."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from oddsmith.errors import BadRequest, InvalidInput, TooLarge
from oddsmith.limits import MAX_OPTION_BYTES
from oddsmith.operations.scratch import IN_MEMORY_BYTES, Workspace

MAX_FORM_PARTS = 25_000
HEAD_BYTES = 64 * 1024


class Sink(Protocol):
    def write(self, data: bytes) -> None: ...

    def finish(self) -> None: ...


class Spool:
    """Holds bytes in memory, or in a file of the workspace once they are many."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.size = 0
        self.head = b""
        self._held = bytearray()
        self._file: BinaryIO | None = None

    @property
    def content(self) -> bytes | Path:
        return Path(self._file.name) if self._file else bytes(self._held)

    def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if len(self.head) < HEAD_BYTES:
            self.head += data[: HEAD_BYTES - len(self.head)]
        if self.size <= IN_MEMORY_BYTES:
            self._held += data
            return
        if self._file is None:
            self._file = self.workspace.new_path().open("wb")
            self._file.write(self._held)
            self._held.clear()
        self._file.write(data)

    def finish(self) -> None:
        if self._file:
            self._file.close()

    def discard(self) -> None:
        self.workspace.close()
        with suppress(OSError):  # what a full disk did not take
            self.finish()


class Gunzip:
    """Decompresses a megabyte at a time, so that a small body cannot fill the memory."""

    def __init__(self, sink: Sink, max_bytes: int) -> None:
        self._sink = sink
        self._max_bytes = max_bytes
        self._size = 0
        self._member = zlib.decompressobj(zlib.MAX_WBITS | 16)

    def write(self, data: bytes) -> None:
        while data:
            if self._member.eof:  # a gzip file may be several, end to end
                self._member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            try:
                expanded = self._member.decompress(data, 1024**2)
            except zlib.error:
                raise self._damaged() from None
            data = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            self._size += len(expanded)
            if self._size > self._max_bytes:
                detail = f"The body expands to more than {self._max_bytes:,} bytes (ODDSMITH_MAX_EXPANDED_BYTES)."
                raise TooLarge("body_too_large", f"{detail} Send less.")
            self._sink.write(expanded)

    def finish(self) -> None:
        if not self._member.eof:
            raise self._damaged()
        self._sink.finish()

    @staticmethod
    def _damaged() -> BadRequest:
        detail = "The body is not a whole gzip file. Compress it with gzip, or leave out Content-Encoding."
        return BadRequest("invalid_body", detail)


class Form:
    """Splits multipart/form-data into fields and the part `data`, which goes straight to its spool."""

    def __init__(self, boundary: bytes, table: Spool) -> None:
        self.fields: list[tuple[str, bytearray]] = []
        self.table_type: bytes | None = None
        self.table_filename: str | None = None
        self._table = table
        self._headers: list[tuple[bytearray, bytearray]] = []
        self._in_table = self._ended = False
        self._option_bytes = 0
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": self._headers.clear,
                    "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                    "on_header_field": lambda data, start, end: self._headers[-1][0].extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._headers[-1][1].extend(data[start:end]),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._add_to_part,
                    "on_end": self._end,
                },
            )
        except FormParserError:
            raise self._damaged() from None

    def write(self, data: bytes) -> None:
        try:
            self._parser.write(data)
        except FormParserError:
            raise self._damaged() from None

    def finish(self) -> None:
        if not self._ended:
            raise self._damaged()
        self._table.finish()

    def _begin_part(self) -> None:
        headers = {bytes(name).lower(): bytes(value) for name, value in self._headers}
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        name = disposition.get(b"name", b"").decode(errors="replace")
        filename = disposition.get(b"filename", b"").decode(errors="replace")
        self._in_table = name == "data"
        if self._in_table and self._table.size:
            raise InvalidInput("two_tables", "The form has more than one part named `data`. Send one table.")
        if self._in_table:
            self.table_type, self.table_filename = headers.get(b"content-type"), filename or None
        elif filename and name in ("file", "files", "table", "upload", "dataset"):
            detail = f"The file is in the part '{name}'. Name that part `data`: curl -F data=@FILE."
            raise InvalidInput("no_table", detail)
        else:
            self.fields.append((name, bytearray()))
            self._count_options(0)

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        if self._in_table:
            self._table.write(memoryview(data)[start:end])
        else:
            self._count_options(end - start)
            self.fields[-1][1].extend(data[start:end])

    def _count_options(self, size: int) -> None:
        self._option_bytes += size
        if self._option_bytes > MAX_OPTION_BYTES or len(self.fields) > MAX_FORM_PARTS:
            detail = "The form's fields are too many or too long for options. A table goes in the part `data`."
            raise TooLarge("options_too_large", detail)

    def _end(self) -> None:
        self._ended = True

    @staticmethod
    def _damaged() -> BadRequest:
        detail = "The body is not a whole multipart form. Let your HTTP client write it and its Content-Type."
        return BadRequest("invalid_body", detail)
