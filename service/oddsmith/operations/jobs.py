"""Work that is stored first and done later, as its caller sees it. oddsmith.jobs runs it."""

import json
from typing import get_args

from sqlalchemy import Connection

from oddsmith.errors import Busy, Conflict, NotFound
from oddsmith.operations.datasets import hold_dataset
from oddsmith.operations.documents import Text
from oddsmith.operations.idempotency import Reply, once
from oddsmith.operations.naming import is_id, new_id
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.schemas import JobEntry, JobStatus, Page
from oddsmith.operations.store import Store
from oddsmith.operations.uploads import save_table
from oddsmith.operations.work import Work, pin_models, replay
from oddsmith.storage import documents, jobs
from oddsmith.storage.documents import Document
from oddsmith.storage.paging import Row


def submit_job(store: Store, work: Work) -> Reply:
    work.check()
    if earlier := replay(store, work):
        return earlier
    pinned = pin_models(store, work)
    with store.database.add() as connection:
        return once(connection, work.ticket, lambda: _add(connection, pinned, store.settings.max_queued_jobs))


def _add(connection: Connection, work: Work, max_queued: int) -> Reply:
    if len(jobs.unfinished(connection)) >= max_queued:
        raise Busy("too_many_jobs", f"{max_queued} jobs are waiting already. Try again when some have ended.")
    id, dataset = new_id(), work.options.get("dataset")
    if work.table is None:
        hold_dataset(connection, str(dataset))
    else:
        save_table(connection, id, work.table)
    jobs.add(connection, id, work.kind, json.dumps(work.options), dataset)
    return Reply(202, f"/jobs/{id}", Document(_entry_json(_find(connection, id))))


def get_job(store: Store, id: str) -> Text:
    with store.database.read() as connection:
        job = _find(connection, id)
        if job.result is None:
            return Text(_entry_json(job).encode())
        return Text.of(documents.find(connection, id, "result", job.result)).inside(_entry_json(job), "result")


def list_jobs(
    store: Store, status: JobStatus | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None
) -> Page[JobEntry]:
    with store.database.read() as connection:
        return page_of(jobs.listing(connection, status, window(limit, cursor)), _describe)


def count_jobs(store: Store) -> dict[str, int]:
    with store.database.read() as connection:
        return dict.fromkeys(get_args(JobStatus), 0) | jobs.count_by_status(connection)


def cancel_job(store: Store, id: str) -> str:
    """Cancel the job, and give its JSON. Whoever runs it stops at its next heartbeat."""
    with store.database.write() as connection:
        jobs.end(connection, _find(connection, id).id, "cancelled")
        job = _find(connection, id)
    if job.status != "cancelled":
        raise Conflict("job_ended", f"The job has {job.status} already, so it cannot be cancelled.")
    return _entry_json(job)


def delete_job(store: Store, id: str) -> None:
    """Cancel a job that is unfinished, or forget one that has ended. What it made stays."""
    with store.database.write() as connection:
        if not jobs.end(connection, _find(connection, id).id, "cancelled"):
            jobs.remove(connection, id)


def _find(connection: Connection, id: str) -> Row:
    job = jobs.find(connection, id) if is_id(id) else None
    if job is None:
        raise NotFound("job_not_found", "No job has that id. GET /jobs lists those that exist.")
    return job


def _describe(job: Row) -> JobEntry:
    return JobEntry.model_validate(job._asdict() | {"error": job.error and json.loads(job.error)})


def _entry_json(job: Row) -> str:
    return _describe(job).model_dump_json()
