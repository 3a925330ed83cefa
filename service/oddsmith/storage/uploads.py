"""Tables and large documents, in chunks, since neither database takes a value of more than a gigabyte."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import BinaryIO

import sqlalchemy as sa

from oddsmith.storage.paging import Row
from oddsmith.storage.schema import chunks, uploads

CHUNK_BYTES = 2 * 1024**2


def add(
    connection: sa.Connection, id: str, source: BinaryIO, size: int, format: str | None, charset: str | None
) -> None:
    connection.execute(sa.insert(uploads).values(id=id, format=format, charset=charset, size=size))
    for position, content in enumerate(iter(partial(source.read, CHUNK_BYTES), b"")):
        connection.execute(sa.insert(chunks), {"upload": id, "position": position, "content": content})


def find(connection: sa.Connection, id: str) -> Row | None:
    return connection.execute(sa.select(uploads).filter_by(id=id)).first()


def read(connection: sa.Connection, id: str) -> Iterator[bytes]:
    for position in count():
        content = read_chunk(connection, id, position)
        if content is None:
            return
        yield content


def read_chunk(connection: sa.Connection, id: str, position: int) -> bytes | None:
    return connection.scalar(sa.select(chunks.c.content).filter_by(upload=id, position=position))


def copy(connection: sa.Connection, source: str, id: str) -> None:
    described = sa.select(sa.literal(id), uploads.c.format, uploads.c.charset, uploads.c.size).filter_by(id=source)
    connection.execute(sa.insert(uploads).from_select(list(uploads.c), described))
    contents = sa.select(sa.literal(id), chunks.c.position, chunks.c.content).filter_by(upload=source)
    connection.execute(sa.insert(chunks).from_select(list(chunks.c), contents))


def remove(connection: sa.Connection, id: str) -> None:
    connection.execute(sa.delete(uploads).filter_by(id=id))


def remove_all(connection: sa.Connection, ids: sa.Select[str]) -> None:
    connection.execute(sa.delete(uploads).where(uploads.c.id.in_(ids)))
