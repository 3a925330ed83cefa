"""Versions of models."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from oddsmith.storage import documents
from oddsmith.storage.documents import Document
from oddsmith.storage.paging import Rows, Window, page
from oddsmith.storage.schema import models, names


def next_version(connection: sa.Connection, name: str) -> int:
    advance = sa.update(names).where(names.c.name == name).values(last_version=names.c.last_version + 1)
    version = connection.scalar(advance.returning(names.c.last_version))
    if version is None:
        connection.execute(sa.insert(names).values(name=name, last_version=1))
    return version or 1


def add(connection: sa.Connection, id: str, name: str, version: int, created_at: datetime, **texts: str) -> None:
    """`texts` are the `headline`, the `answer` and the `document`."""
    connection.execute(sa.insert(models).values(id=id, name=name, version=version, created_at=created_at, **texts))


def read(connection: sa.Connection, name: str, version: int, part: Literal["answer", "document"]) -> Document:
    id, text = connection.execute(sa.select(models.c.id, models.c[part]).where(_is(name, version))).one()
    return documents.find(connection, id, part, text)


def remove(connection: sa.Connection, name: str, version: int) -> None:
    id = connection.execute(sa.delete(models).where(_is(name, version)).returning(models.c.id)).scalar_one()
    documents.remove(connection, id, "answer", "document")


def newest(connection: sa.Connection, wanted: Collection[str]) -> dict[str, int]:
    """The highest version of each of the `wanted` names that has any."""
    query = sa.select(models.c.name, sa.func.max(models.c.version)).where(models.c.name.in_(wanted))
    return {row[0]: row[1] for row in connection.execute(query.group_by(models.c.name))}


def ids_of(connection: sa.Connection, wanted: Collection[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """The id of each of the `wanted` versions that is stored."""
    query = sa.select(models.c.name, models.c.version, models.c.id).where(
        models.c.name.in_({name for name, _ in wanted}), models.c.version.in_({version for _, version in wanted})
    )
    found = {(row.name, row.version): row.id for row in connection.execute(query)}
    return {version: found[version] for version in wanted if version in found}


def recent_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(models.c.name).order_by(models.c.serial.desc()).limit(500)))


def listing(connection: sa.Connection, name: str | None, window: Window) -> Rows:
    query = sa.select(models.c.name, models.c.version, models.c.created_at, models.c.headline)
    return page(connection, models, query if name is None else query.where(models.c.name == name), window)


def _is(name: str, version: int) -> sa.ColumnElement[bool]:
    return (models.c.name == name) & (models.c.version == version)
