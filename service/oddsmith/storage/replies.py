"""The first answer to each idempotency key."""

from datetime import datetime

import sqlalchemy as sa

from oddsmith.storage.paging import Row
from oddsmith.storage.schema import replies


def add(connection: sa.Connection, key: str, fingerprint: str, status: int, location: str, body: str) -> None:
    connection.execute(
        sa.insert(replies).values(key=key, fingerprint=fingerprint, status=status, location=location, body=body)
    )


def find(connection: sa.Connection, key: str) -> Row | None:
    return connection.execute(sa.select(replies).filter_by(key=key)).first()


def remove_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(replies).where(replies.c.created_at < moment))
