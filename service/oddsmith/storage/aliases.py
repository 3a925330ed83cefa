"""Aliases, and where each has pointed."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from oddsmith.storage.paging import Row, Rows, Window, page
from oddsmith.storage.schema import alias_moves, aliases, now


def of_names(connection: sa.Connection, names: Collection[str]) -> Sequence[Row]:
    return connection.execute(sa.select(aliases).where(aliases.c.name.in_(names)).order_by(aliases.c.alias)).all()


def find(connection: sa.Connection, name: str, alias: str) -> Row | None:
    return connection.execute(sa.select(aliases).filter_by(name=name, alias=alias)).first()


def move(connection: sa.Connection, name: str, alias: str, previous: int | None, version: int | None) -> None:
    """Point the alias at `version`, or remove it if that is None, and add that to its history."""
    place = {"name": name, "alias": alias}
    moved_at = now()
    connection.execute(sa.delete(aliases).filter_by(**place))
    if version is not None:
        connection.execute(sa.insert(aliases).values(**place, version=version, moved_at=moved_at))
    connection.execute(sa.insert(alias_moves).values(**place, version=version, previous=previous, created_at=moved_at))


def history(connection: sa.Connection, name: str, alias: str, window: Window) -> Rows:
    query = sa.select(alias_moves.c.version, alias_moves.c.previous, alias_moves.c.created_at)
    return page(connection, alias_moves, query.filter_by(name=name, alias=alias), window)
