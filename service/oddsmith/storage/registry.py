"""Versions of models."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from oddsmith.storage.paging import Rows, Window, page
from oddsmith.storage.schema import models, names


def next_version(connection: sa.Connection, name: str) -> int:
    advance = sa.update(names).where(names.c.name == name).values(last_version=names.c.last_version + 1)
    version = connection.scalar(advance.returning(names.c.last_version))
    if version is None:
        connection.execute(sa.insert(names).values(name=name, last_version=1))
    return version or 1


def add(
    connection: sa.Connection, name: str, version: int, created_at: datetime, headline: str, answer: str, document: str
) -> None:
    texts = {"headline": headline, "answer": answer, "document": document}
    connection.execute(sa.insert(models).values(name=name, version=version, created_at=created_at, **texts))


def read(connection: sa.Connection, name: str, version: int, part: Literal["answer", "document"]) -> str:
    return connection.execute(sa.select(models.c[part]).where(_is(name, version))).scalar_one()


def remove(connection: sa.Connection, name: str, version: int) -> None:
    connection.execute(sa.delete(models).where(_is(name, version)))


def newest(connection: sa.Connection, wanted: Collection[str]) -> dict[str, int]:
    """The highest version of each of the `wanted` names that has any."""
    query = sa.select(models.c.name, sa.func.max(models.c.version)).where(models.c.name.in_(wanted))
    return {row[0]: row[1] for row in connection.execute(query.group_by(models.c.name))}


def existing(connection: sa.Connection, wanted: Collection[tuple[str, int]]) -> set[tuple[str, int]]:
    """Those of the `wanted` versions that are stored."""
    query = sa.select(models.c.name, models.c.version).where(
        models.c.name.in_({name for name, _ in wanted}), models.c.version.in_({version for _, version in wanted})
    )
    return {(row.name, row.version) for row in connection.execute(query)}.intersection(wanted)


def recent_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(models.c.name).order_by(models.c.serial.desc()).limit(500)))


def listing(connection: sa.Connection, name: str | None, window: Window) -> Rows:
    query = sa.select(models.c.name, models.c.version, models.c.created_at, models.c.headline)
    return page(connection, models, query if name is None else query.where(models.c.name == name), window)


def _is(name: str, version: int) -> sa.ColumnElement[bool]:
    return (models.c.name == name) & (models.c.version == version)
