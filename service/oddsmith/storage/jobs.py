"""Jobs. A job that has ended never changes again, and a running one only at the word of the run that holds it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from oddsmith.storage import documents, uploads
from oddsmith.storage.paging import Row, Rows, Window, page
from oddsmith.storage.schema import jobs, now

UNFINISHED = jobs.c.status.in_(["queued", "running"])
LISTED = ("id", "created_at", "kind", "status", "progress", "started_at", "ended_at", "location", "error")


def add(connection: sa.Connection, id: str, kind: str, options: str, dataset: str | None) -> None:
    connection.execute(
        sa.insert(jobs).values(id=id, kind=kind, status="queued", progress=0, options=options, dataset=dataset)
    )


def find(connection: sa.Connection, id: str) -> Row | None:
    return connection.execute(sa.select(jobs).filter_by(id=id)).first()


def next_due(connection: sa.Connection, *, lock: bool = False) -> str | None:
    """The id of the oldest job that may start now. With `lock`, of the oldest that no other worker is taking."""
    is_due = jobs.c.not_before.is_(None) | (jobs.c.not_before <= now())
    query = sa.select(jobs.c.id).where(jobs.c.status == "queued", is_due).order_by(jobs.c.serial).limit(1)
    return connection.scalar(query.with_for_update(skip_locked=True) if lock else query)


def start(connection: sa.Connection, id: str, run: str) -> Row:
    """Hand the job to `run`, and count the attempt."""
    started = {"status": "running", "run": run, "attempts": jobs.c.attempts + 1, "started_at": now(), "progress": 0}
    return connection.execute(sa.update(jobs).filter_by(id=id).values(started).returning(jobs)).one()


def beat(connection: sa.Connection, id: str, run: str, progress: float) -> bool:
    """Show that the run lives, and lock the job's row. False if the run no longer holds the job."""
    beating = sa.update(jobs).filter_by(id=id, run=run).values(beats=jobs.c.beats + 1, progress=progress)
    return connection.execute(beating).rowcount > 0


def running(connection: sa.Connection, *, lock: bool = False) -> Sequence[Row]:
    """The running jobs. With `lock`, only those that nobody is writing to."""
    query = sa.select(jobs.c.id, jobs.c.run, jobs.c.beats, jobs.c.attempts).filter_by(status="running")
    return connection.execute(query.with_for_update(skip_locked=True) if lock else query).all()


def queue_again(connection: sa.Connection, id: str, attempts: int, not_before: datetime | None = None) -> None:
    queued = {"status": "queued", "run": None, "progress": 0, "attempts": attempts, "not_before": not_before}
    connection.execute(sa.update(jobs).where(jobs.c.id == id, UNFINISHED).values(queued))


def end(connection: sa.Connection, id: str, status: str, **values: Any) -> bool:
    """End the job and delete its table's rows, unless it has ended already."""
    ending = {"status": status, "ended_at": now(), "run": None, "options": None, "dataset": None, **values}
    ended = connection.execute(sa.update(jobs).where(jobs.c.id == id, UNFINISHED).values(ending)).rowcount > 0
    if ended:
        uploads.remove(connection, id)
    return ended


def remove(connection: sa.Connection, id: str) -> None:
    documents.remove(connection, id, "result")
    connection.execute(sa.delete(jobs).filter_by(id=id))


def remove_ended_before(connection: sa.Connection, moment: datetime) -> None:
    expired = jobs.c.ended_at < moment
    documents.remove_all(connection, jobs.c.id, "result", expired)
    connection.execute(sa.delete(jobs).where(expired))


def unfinished(connection: sa.Connection, **having: str) -> list[str]:
    """The ids of the jobs that are queued or running, oldest first."""
    query = sa.select(jobs.c.id).where(UNFINISHED).filter_by(**having).order_by(jobs.c.serial)
    return list(connection.scalars(query))


def count_by_status(connection: sa.Connection) -> dict[str, int]:
    counts = connection.execute(sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status))
    return {row[0]: row[1] for row in counts}


def listing(connection: sa.Connection, status: str | None, window: Window) -> Rows:
    query = sa.select(*(jobs.c[name] for name in LISTED))
    return page(connection, jobs, query if status is None else query.filter_by(status=status), window)
