"""Lists, newest first, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]


class Window(NamedTuple):
    """At most `limit` rows, from the one whose serial number is `start`."""

    limit: int
    start: int | None


class Rows(NamedTuple):
    rows: Sequence[Row]
    next_start: int | None


def page(connection: sa.Connection, table: sa.Table, query: Query, window: Window) -> Rows:
    if window.start is not None:
        query = query.where(table.c.serial <= window.start)
    query = query.add_columns(table.c.serial).order_by(table.c.serial.desc()).limit(window.limit + 1)
    rows = connection.execute(query).all()
    return Rows(rows[: window.limit], rows[-1].serial if len(rows) > window.limit else None)
