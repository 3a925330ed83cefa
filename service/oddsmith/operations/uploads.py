"""Moving a table's bytes into the database and out again, without holding them in memory."""

from sqlalchemy import Connection

from oddsmith.operations.scratch import IN_MEMORY_BYTES, Workspace
from oddsmith.storage import uploads
from oddsmith.tables import Payload
from oddsmith.tables.formats.payload import opened, size_of


def save_table(connection: Connection, id: str, table: Payload) -> None:
    with opened(table.content) as source:
        uploads.add(connection, id, source, size_of(table.content), table.format, table.charset)


def load_table(connection: Connection, id: str, workspace: Workspace) -> Payload | None:
    """The table saved under `id`, if there is one; written to a file if it is large."""
    upload = uploads.find(connection, id)
    if upload is None:
        return None
    chunks = uploads.read(connection, id)
    content = b"".join(chunks) if upload.size <= IN_MEMORY_BYTES else workspace.write(chunks)
    return Payload(content, upload.format, upload.charset)
