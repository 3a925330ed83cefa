"""Workers' signs of life. They are counts, not times, so machines' clocks need not agree."""

import sqlalchemy as sa

from oddsmith.storage.schema import heartbeats


def beat(connection: sa.Connection, worker: str) -> None:
    advance = sa.update(heartbeats).filter_by(worker=worker).values(beats=heartbeats.c.beats + 1)
    if not connection.execute(advance).rowcount:
        connection.execute(sa.insert(heartbeats).values(worker=worker, beats=0))


def read(connection: sa.Connection) -> dict[str, int]:
    return {row.worker: row.beats for row in connection.execute(sa.select(heartbeats))}


def remove(connection: sa.Connection, worker: str) -> None:
    connection.execute(sa.delete(heartbeats).filter_by(worker=worker))
