"""Jobs. A job that has ended never changes again, whoever may still be running it."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from oddsmith.storage import uploads
from oddsmith.storage.paging import Row, Rows, Window, page
from oddsmith.storage.schema import jobs, now

UNFINISHED = jobs.c.status.in_(["queued", "running"])


def add(connection: sa.Connection, id: str, kind: str, options: str, dataset: str | None) -> None:
    connection.execute(
        sa.insert(jobs).values(id=id, kind=kind, status="queued", progress=0, options=options, dataset=dataset)
    )


def find(connection: sa.Connection, id: str) -> Row | None:
    return connection.execute(sa.select(jobs).filter_by(id=id)).first()


def update(connection: sa.Connection, id: str, **values: Any) -> bool:
    """Change the job unless it has ended, and say whether it was changed."""
    return connection.execute(sa.update(jobs).where(jobs.c.id == id, UNFINISHED).values(values)).rowcount > 0


def end(connection: sa.Connection, id: str, status: str, **values: Any) -> bool:
    """End the job and delete its table's rows, unless it has ended already."""
    ended = update(connection, id, status=status, ended_at=now(), options=None, dataset=None, **values)
    if ended:
        uploads.remove(connection, id)
    return ended


def remove(connection: sa.Connection, id: str) -> None:
    connection.execute(sa.delete(jobs).filter_by(id=id))


def remove_ended_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(jobs).where(jobs.c.ended_at < moment))


def unfinished(connection: sa.Connection, **having: str) -> list[str]:
    """The ids of the jobs that are queued or running, oldest first."""
    query = sa.select(jobs.c.id).where(UNFINISHED).filter_by(**having).order_by(jobs.c.serial)
    return list(connection.scalars(query))


def count_by_status(connection: sa.Connection) -> dict[str, int]:
    counts = connection.execute(sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status))
    return {row[0]: row[1] for row in counts}


def listing(connection: sa.Connection, status: str | None, window: Window) -> Rows:
    query = sa.select(*(column for column in jobs.c if column.name not in ("serial", "options", "result")))
    return page(connection, jobs, query if status is None else query.filter_by(status=status), window)
