"""What is known about each stored table. Its bytes are in `uploads`."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from oddsmith.storage import documents
from oddsmith.storage.paging import Rows, Window, page
from oddsmith.storage.schema import datasets


def add(connection: sa.Connection, id: str, created_at: datetime, headline: str, options: str, answer: str) -> None:
    connection.execute(
        sa.insert(datasets).values(id=id, created_at=created_at, headline=headline, options=options, answer=answer)
    )


def read(connection: sa.Connection, id: str, part: Literal["options", "answer"]) -> str | None:
    return connection.scalar(sa.select(datasets.c[part]).filter_by(id=id))


def remove(connection: sa.Connection, id: str) -> None:
    documents.remove(connection, id, "answer")
    connection.execute(sa.delete(datasets).filter_by(id=id))


def listing(connection: sa.Connection, window: Window) -> Rows:
    return page(connection, datasets, sa.select(datasets.c.id, datasets.c.created_at, datasets.c.headline), window)
