"""The one row that tells every process when its cached models and keys may be out of date."""

import secrets
from typing import NamedTuple

import sqlalchemy as sa

from oddsmith.storage.failures import database_unavailable
from oddsmith.storage.schema import changes


class Change(NamedTuple):
    counter: int
    stamp: str
    """Random. After a restore the counter goes back, and later repeats itself, but a stamp never does."""


def announce(connection: sa.Connection) -> None:
    """Count a change. This locks the one row, so changes happen one at a time from here to the commit."""
    connection.execute(sa.update(changes).values(counter=changes.c.counter + 1, stamp=secrets.token_hex(12)))


def latest(connection: sa.Connection) -> Change:
    row = connection.execute(sa.select(changes.c.counter, changes.c.stamp)).first()
    if row is None:
        raise database_unavailable("it is being restored")
    return Change(*row)
