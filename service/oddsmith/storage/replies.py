"""The first answer to each idempotency key."""

from datetime import datetime

import sqlalchemy as sa

from oddsmith.storage import documents
from oddsmith.storage.documents import Document
from oddsmith.storage.paging import Row
from oddsmith.storage.schema import replies


def add(connection: sa.Connection, key: str, fingerprint: str, status: int, location: str, body: Document) -> None:
    text = documents.copy(connection, body, key, "body")
    connection.execute(
        sa.insert(replies).values(key=key, fingerprint=fingerprint, status=status, location=location, body=text)
    )


def find(connection: sa.Connection, key: str) -> Row | None:
    return connection.execute(sa.select(replies).filter_by(key=key)).first()


def remove_before(connection: sa.Connection, moment: datetime) -> None:
    expired = replies.c.created_at < moment
    documents.remove_all(connection, replies.c.key, "body", expired)
    connection.execute(sa.delete(replies).where(expired))
