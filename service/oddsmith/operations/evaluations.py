"""Stored reports of /evaluate and /cv."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection

from oddsmith.errors import NotFound
from oddsmith.operations.documents import json_with, save_document, with_fields
from oddsmith.operations.naming import Ref, is_id, new_id
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.resolving import resolve
from oddsmith.operations.schemas import EvaluationEntry, Page
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Result
from oddsmith.storage import documents, reports
from oddsmith.storage.documents import Document
from oddsmith.storage.schema import now


def add_evaluation(connection: Connection, kind: str, report: Result, versions: Sequence[str]) -> tuple[str, Document]:
    """Store a report about `versions`, and give its id and its answer."""
    id, created_at = new_id(), now()
    answer = save_document(connection, id, "answer", report.answer)
    answer = with_fields(answer, id=id, kind=kind, created_at=created_at, model=next(iter(versions), None))
    reports.add(connection, id, kind, created_at, json_with(report.headline, models=versions), answer.text)
    reports.link(connection, id, ((name, int(version)) for name, version in (text.split(":") for text in versions)))
    return id, answer


def list_evaluations(
    store: Store, model: str | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None
) -> Page[EvaluationEntry]:
    """All reports, or those about `model`, where a bare name stands for all of its versions."""
    with store.database.read() as connection:
        name, version, alias = Ref.parse(model) if model else (None, None, None)
        if model and alias:
            version = resolve(connection, model).version
        found = reports.listing(connection, name, version, window(limit, cursor))
    return page_of(
        found,
        lambda row: EvaluationEntry(id=row.id, kind=row.kind, created_at=row.created_at, **json.loads(row.headline)),
    )


def get_evaluation(store: Store, id: str) -> Document:
    with store.database.read() as connection:
        answer = reports.read(connection, id) if is_id(id) else None
        if answer is None:
            raise _not_found()
        return documents.find(connection, id, "answer", answer)


def delete_evaluation(store: Store, id: str) -> None:
    with store.database.write() as connection:
        if not (is_id(id) and reports.remove(connection, id)):
            raise _not_found()


def _not_found() -> NotFound:
    return NotFound("evaluation_not_found", "No report has that id. GET /evaluations lists those that exist.")
