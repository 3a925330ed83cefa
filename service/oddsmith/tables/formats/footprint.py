"""What a Parquet or Arrow file will take in memory, from its metadata alone.

Polars does not tell these sizes before it has spent the memory, so they are read from the formats' own headers.
"""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

ARROW_FILE_MAGIC = b"ARROW1"
_CONTINUATION = -1
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3


class Footprint(NamedTuple):
    rows: int
    values: int
    """Cells, counting each item of a list."""
    size: int
    """Bytes after decompression."""


def parquet_footprint(file: BinaryIO) -> Footprint:
    file.seek(-8, 2)
    file.seek(-8 - _read(file, "<I"), 2)
    # The field numbers are those of parquet.thrift: FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
    metadata = _thrift_struct(file)
    groups = metadata[4]
    chunks = [column[3] for group in groups for column in group[1]]
    rows = max(abs(metadata[3]), sum(abs(group[3]) for group in groups))
    return Footprint(rows, sum(abs(chunk[5]) for chunk in chunks), sum(abs(chunk[6]) for chunk in chunks))


def _thrift_struct(file: BinaryIO) -> dict[int, Any]:
    """A struct in Thrift's compact protocol, by field number."""
    fields, number = {}, 0
    while header := file.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _thrift_value(file, 4)
        fields[number] = _thrift_value(file, header & 15)
    return fields


def _thrift_value(file: BinaryIO, kind: int) -> Any:
    match kind:
        case 1 | 2:
            return kind == 1
        case 3 | 7:
            return file.read(1 if kind == 3 else 8)[0]
        case 4 | 5 | 6:
            zigzag = _varint(file)
            return (zigzag >> 1) ^ -(zigzag & 1)
        case 8:
            return file.seek(_varint(file), 1)
        case 9 | 10:
            header = file.read(1)[0]
            count = _varint(file) if header >> 4 == 15 else header >> 4
            return [_thrift_value(file, max(header & 15, 3)) for _ in range(count)]
        case 12:
            return _thrift_struct(file)
    raise ValueError("not Thrift")


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number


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
    for message, body in _arrow_messages(file, file_size):
        kind, body_size = message.number(1, "<B"), message.number(3, "<Q")
        if body + body_size > file_size:
            raise ValueError("cut short")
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
    return Footprint(rows, values, size)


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
