"""Tables' bytes, in chunks, since neither database takes a value of more than a gigabyte."""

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
        content = connection.scalar(sa.select(chunks.c.content).filter_by(upload=id, position=position))
        if content is None:
            return
        yield content


def remove(connection: sa.Connection, id: str) -> None:
    connection.execute(sa.delete(uploads).filter_by(id=id))
