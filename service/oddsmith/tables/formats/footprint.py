"""What a Parquet or Arrow file will take in memory, from its metadata alone.

No library tells an Arrow file's sizes before it has spent the memory, so they are read from the format's own headers.
"""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData, RowGroupMetaData

ARROW_FILE_MAGIC = b"ARROW1"
_FEW_MESSAGES = 100
_FEW_HEADER_BYTES = 128 * 1024
_CONTINUATION = -1
_SCHEMA, _DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3
_OFFSET = re.compile(rb"[+-][0-9]{2}:?[0-9]{2}")


class Footprint(NamedTuple):
    rows: int
    values: int
    """Cells, counting each item of a list."""
    size: int
    """Bytes after decompression."""
    is_plain: bool = False
    """Whether this is an Arrow stream with no dictionary, and no zone such as +09:30."""


def _row_groups(metadata: "FileMetaData") -> list["RowGroupMetaData"]:
    return [metadata.row_group(position) for position in range(metadata.num_row_groups)]


def column_chunks(metadata: "FileMetaData") -> list["ColumnChunkMetaData"]:
    return [group.column(position) for group in _row_groups(metadata) for position in range(group.num_columns)]


def parquet_footprint(metadata: "FileMetaData") -> Footprint:
    chunks = column_chunks(metadata)
    rows = max(abs(metadata.num_rows), sum(abs(group.num_rows) for group in _row_groups(metadata)))
    values = sum(abs(chunk.num_values) for chunk in chunks)
    return Footprint(rows, values, sum(abs(chunk.total_uncompressed_size) for chunk in chunks))


class _Flat(NamedTuple):
    """A table in a FlatBuffer, whose fields go by their position in Arrow's Message.fbs and File.fbs."""

    buffer: bytes
    start: int

    def _at(self, layout: str, position: int) -> int:
        return struct.unpack_from(layout, self.buffer, position)[0]

    def position(self, field: int) -> int:
        """0 for a field that is absent."""
        offsets = self.start - self._at("<i", self.start)
        offset = self._at("<H", offsets + 4 + 2 * field) if 4 + 2 * field < self._at("<H", offsets) else 0
        return offset and self.start + offset

    def number(self, field: int, layout: str) -> int:
        position = self.position(field)
        return position and self._at(layout, position)

    def child(self, field: int) -> "_Flat":
        return _Flat(self.buffer, self.position(field) + self.number(field, "<I"))

    def structs(self, field: int, layout: str) -> list[tuple[int, ...]]:
        start = self.child(field).start
        size = start and self._at("<I", start) * struct.calcsize(layout)
        return list(struct.iter_unpack(layout, self.buffer[start + 4 : start + 4 + size]))


def arrow_footprint(file: BinaryIO, file_size: int) -> Footprint:
    rows = values = size = 0
    is_plain = False
    for message, body in _arrow_messages(file, file_size):
        kind, body_size = message.number(1, "<B"), message.number(3, "<Q")
        if body + body_size > file_size:
            raise ValueError("cut short")
        if kind != _RECORD_BATCH:
            is_plain = kind == _SCHEMA and not _OFFSET.search(message.buffer)
        if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
            continue
        batch = message.child(2) if kind == _RECORD_BATCH else message.child(2).child(1)
        if kind == _RECORD_BATCH:
            rows += batch.number(0, "<Q")
        values += sum(length for length, _ in batch.structs(1, "<QQ"))
        buffers = batch.structs(2, "<QQ")
        if any(offset + length > body_size for offset, length in buffers):
            raise ValueError("buffer out of bounds")
        size += _decompressed(file, body, buffers) if batch.position(3) else body_size
    return Footprint(rows, values, size, is_plain)


def has_short_headers(file: BinaryIO, file_size: int) -> bool:
    sizes = [len(message.buffer) for message, _ in islice(_arrow_messages(file, file_size), _FEW_MESSAGES)]
    return len(sizes) < _FEW_MESSAGES and sum(sizes) <= _FEW_HEADER_BYTES


def _decompressed(file: BinaryIO, body: int, buffers: list[tuple[int, ...]]) -> int:
    """Each compressed buffer starts with its full size."""
    size = 0
    for offset, length in buffers:
        file.seek(body + offset)
        size += length and max(_read(file, "<q"), length)
    return size


def _arrow_messages(file: BinaryIO, file_size: int) -> Iterator[tuple[_Flat, int]]:
    """Each message, and where its body starts."""
    if file.read(len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC:
        file.seek(-10, 2)
        footer_size = _read(file, "<I")
        file.seek(-10 - footer_size, 2)
        footer = _flat(file, footer_size, file_size)
        for position, _, _ in footer.structs(2, "<QQQ") + footer.structs(3, "<QQQ"):
            yield _flat(file, _message_size(file, position), file_size), file.tell()
        return
    position = 0
    while position < file_size and (size := _message_size(file, position)):
        message, body = _flat(file, size, file_size), file.tell()
        yield message, body
        position = body + message.number(3, "<Q")


def _message_size(file: BinaryIO, position: int) -> int:
    file.seek(position)
    size = _read(file, "<i")
    return _read(file, "<i") if size == _CONTINUATION else size


def _flat(file: BinaryIO, size: int, file_size: int) -> _Flat:
    if not 0 < size <= file_size - file.tell():
        raise ValueError("cut short")
    buffer = file.read(size)
    return _Flat(buffer, struct.unpack_from("<I", buffer)[0])


def _read(file: BinaryIO, layout: str) -> int:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]
