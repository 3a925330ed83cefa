"""JSON objects of any size.

A small one is a column's text. Of a large one, the column has only the first members, and the rest overflow into
chunks, as a JSON object of their own. So no value nears a database's limit, and no server holds one whole.
"""

from typing import NamedTuple

import sqlalchemy as sa

from oddsmith.storage import uploads

EMPTY = "{}"


class Document(NamedTuple):
    text: str
    overflow: str | None = None
    """The id of the chunks with the other members."""
    overflow_bytes: int = 0


def overflow_id(owner: str, column: str) -> str:
    return f"{owner}/{column}"


def overflows(connection: sa.Connection, owner: str, column: str) -> bool:
    return uploads.find(connection, overflow_id(owner, column)) is not None


def find(connection: sa.Connection, owner: str, column: str, text: str) -> Document:
    """The document whose column has `text`, in the row with the id `owner`."""
    upload = uploads.find(connection, overflow_id(owner, column))
    return Document(text, upload.id, upload.size) if upload else Document(text)


def copy(connection: sa.Connection, document: Document, owner: str, column: str) -> str:
    """Give another row a copy that outlasts the original, and return the text for its column."""
    if document.overflow:
        uploads.copy(connection, document.overflow, overflow_id(owner, column))
    return document.text


def remove(connection: sa.Connection, owner: str, *columns: str) -> None:
    for column in columns:
        uploads.remove(connection, overflow_id(owner, column))


def remove_all(connection: sa.Connection, owner: sa.Column[str], column: str, where: sa.ColumnElement[bool]) -> None:
    """Remove the overflow of all the rows that are about to be deleted."""
    uploads.remove_all(connection, sa.select(owner + overflow_id("", column)).where(where))
