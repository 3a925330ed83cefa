"""Moving a table's bytes into the database and out again, without holding them in memory."""

from pathlib import Path

from sqlalchemy import Connection

from oddsmith.storage import uploads
from oddsmith.tables import Payload
from oddsmith.tables.formats.payload import opened, size_of

IN_MEMORY_BYTES = 1024**2
"""The size past which a table is kept in a file."""


def save_table(connection: Connection, id: str, table: Payload) -> None:
    with opened(table.content) as source:
        uploads.add(connection, id, source, size_of(table.content), table.format, table.charset)


def load_table(connection: Connection, id: str, path: Path) -> Payload | None:
    """The table saved under `id`, if there is one; written to `path` if it is large."""
    upload = uploads.find(connection, id)
    if upload is None:
        return None
    chunks = uploads.read(connection, id)
    if upload.size <= IN_MEMORY_BYTES:
        return Payload(b"".join(chunks), upload.format, upload.charset)
    with path.open("wb") as file:
        file.writelines(chunks)
    return Payload(path, upload.format, upload.charset)
