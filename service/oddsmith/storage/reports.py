"""Reports of evaluations and cross-validations."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from oddsmith.storage import documents
from oddsmith.storage.paging import Rows, Window, page
from oddsmith.storage.schema import report_models, reports


def add(connection: sa.Connection, id: str, kind: str, created_at: datetime, headline: str, answer: str) -> None:
    connection.execute(
        sa.insert(reports).values(id=id, kind=kind, created_at=created_at, headline=headline, answer=answer)
    )


def link(connection: sa.Connection, id: str, models: Iterable[tuple[str, int]]) -> None:
    """Note which versions the report is about."""
    for name, version in models:
        connection.execute(sa.insert(report_models).values(report=id, name=name, version=version))


def read(connection: sa.Connection, id: str) -> str | None:
    return connection.scalar(sa.select(reports.c.answer).filter_by(id=id))


def remove(connection: sa.Connection, id: str) -> bool:
    documents.remove(connection, id, "answer")
    return connection.execute(sa.delete(reports).filter_by(id=id)).rowcount > 0


def listing(connection: sa.Connection, name: str | None, version: int | None, window: Window) -> Rows:
    """All reports, or those about any version of `name`, or about one."""
    query = sa.select(reports.c.id, reports.c.kind, reports.c.created_at, reports.c.headline)
    if name is not None:
        about = sa.select(report_models.c.report).filter_by(name=name)
        query = query.where(reports.c.id.in_(about if version is None else about.filter_by(version=version)))
    return page(connection, reports, query, window)
