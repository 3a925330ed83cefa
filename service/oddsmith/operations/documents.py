"""Stored answers and model files are JSON text, which is passed on without being parsed or held whole."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from oddsmith.errors import Conflict
from oddsmith.operations.scratch import Blob, Workspace
from oddsmith.operations.uploads import load_table, save_table
from oddsmith.storage import documents, uploads
from oddsmith.storage.database import Database
from oddsmith.storage.documents import EMPTY, Document
from oddsmith.tables import Payload


class Text(NamedTuple):
    """A document as it is sent: its first characters, any overflow without its opening brace, and its last."""

    opening: bytes
    overflow: str | None = None
    overflow_bytes: int = 0
    closing: bytes = b""

    @classmethod
    def of(cls, document: Document) -> "Text":
        if document.overflow is None:
            return cls(document.text.encode())
        return cls(_left_open(document.text), document.overflow, document.overflow_bytes - 1)

    @property
    def size(self) -> int:
        return len(self.opening) + self.overflow_bytes + len(self.closing)

    def inside(self, outer: str, name: str) -> "Text":
        """The JSON object `outer`, ending with this text as its member `name`."""
        opening = _left_open(outer) + msgspec.json.encode(name) + b":" + self.opening
        return self._replace(opening=opening, closing=self.closing + b"}")

    def blocks(self, database: Database) -> Iterator[bytes]:
        """Each chunk is read in a transaction of its own, so that a slow reader holds no connection."""
        yield self.opening
        left = self.overflow_bytes
        for position in count():
            if self.overflow is None or not left:
                break
            with database.read() as connection:
                chunk = uploads.read_chunk(connection, self.overflow, position)
            if chunk is None:
                raise Conflict("deleted_meanwhile", "It was deleted while it was being read.")
            block = chunk if position else chunk[1:]
            left -= len(block)
            yield block
        yield self.closing

    def read(self, database: Database) -> bytes:
        return b"".join(self.blocks(database))

    def fetch(self, database: Database, workspace: Workspace) -> bytes | Path:
        """The whole text, in a file if it is large."""
        return workspace.write(self.blocks(database)) if self.overflow else self.read(database)


def save_document(connection: Connection, owner: str, column: str, content: Blob) -> Document:
    """Store the overflow of a large JSON object. The document's text is for the caller to put in the column."""
    if content.path is None:
        return Document(content.data.decode())
    save_table(connection, documents.overflow_id(owner, column), Payload(content.content))
    return documents.find(connection, owner, column, EMPTY)


def load_model_file(connection: Connection, document: Document, workspace: Workspace) -> Blob:
    """A model file has nothing added to it, so it is either all in its column or all overflow."""
    stored = load_table(connection, document.overflow, workspace) if document.overflow else None
    return Blob.of(stored.content if stored else document.text.encode())


def with_fields(document: Document, /, **fields: Any) -> Document:
    """The document, led by `fields`, which replace any of the same names in its text."""
    return document._replace(text=json_with(document.text, **fields))


def json_with(text: str, /, **fields: Any) -> str:
    rest = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    return msgspec.json.encode(fields | {name: value for name, value in rest.items() if name not in fields}).decode()


def _left_open(text: str) -> bytes:
    """A JSON object, ready for a further member."""
    return b"{" if text == EMPTY else text.encode()[:-1] + b","
