"""The counter that tells every process when its cached models and keys may be out of date."""

import sqlalchemy as sa

from oddsmith.storage.schema import changes


def announce(connection: sa.Connection) -> None:
    """Count a change. This locks the one row, so call it first: changes then happen one at a time."""
    connection.execute(sa.update(changes).values(counter=changes.c.counter + 1))


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(changes.c.counter)).scalar_one()
