"""Work that is stored first and done later. The table of jobs is the truth; oddsmith.jobs decides who runs what."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from sqlalchemy import Connection

from oddsmith.errors import Busy, Conflict, NotFound, OddsmithError, TooLarge, Unavailable
from oddsmith.operations.children import ChildPool, internal_error
from oddsmith.operations.datasets import hold_dataset
from oddsmith.operations.documents import with_member
from oddsmith.operations.idempotency import Reply, once
from oddsmith.operations.naming import is_id, new_id
from oddsmith.operations.paging import DEFAULT_LIMIT, page_of, window
from oddsmith.operations.schemas import JobEntry, JobStatus, Page, Problem
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.operations.uploads import load_table, save_table
from oddsmith.operations.work import Work, compute_work, pin_models, replay, save, transaction_for
from oddsmith.storage import jobs
from oddsmith.storage.paging import Row
from oddsmith.storage.schema import now

PROGRESS_SECONDS = 0.25

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The run must stop without ending its job: the job has ended already, or the worker is shutting down."""


def submit_job(store: Store, work: Work) -> Reply:
    work.check()
    if earlier := replay(store, work):
        return earlier
    pinned = pin_models(store, work)
    with store.database.write() as connection:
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
    return Reply(202, f"/jobs/{id}", _to_json(_find(connection, id)))


def get_job_json(store: Store, id: str) -> str:
    with store.database.read() as connection:
        return _to_json(_find(connection, id))


def list_jobs(
    store: Store, status: JobStatus | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None
) -> Page[JobEntry]:
    with store.database.read() as connection:
        return page_of(jobs.listing(connection, status, window(limit, cursor)), _describe)


def count_jobs(store: Store) -> dict[str, int]:
    with store.database.read() as connection:
        return dict.fromkeys(get_args(JobStatus), 0) | jobs.count_by_status(connection)


def cancel_job(store: Store, id: str) -> str:
    """Cancel the job, and give its JSON. Whoever runs it stops at its next report of progress."""
    with store.database.write() as connection:
        jobs.end(connection, _find(connection, id).id, "cancelled")
        job = _find(connection, id)
    if job.status != "cancelled":
        raise Conflict("job_ended", f"The job has {job.status} already, so it cannot be cancelled.")
    return _to_json(job)


def delete_job(store: Store, id: str) -> None:
    """Cancel a job that is unfinished, or forget one that has ended. What it made stays."""
    with store.database.write() as connection:
        if not jobs.end(connection, _find(connection, id).id, "cancelled"):
            jobs.remove(connection, id)


def run_job(store: Store, id: str, children: ChildPool, stopping: Callable[[], bool]) -> None:
    """Run the job to its end. It stays unfinished, to be run again, if the database or the worker goes away."""
    try:
        _run(store, id, children, _Watch(store, id, stopping))
    except (Interrupted, Unavailable):
        log.info("A job was interrupted", extra={"fields": {"job": id}})
    except OddsmithError as error:
        fail_job(store, id, error)
    except Exception:
        log.exception("A job met a fault", extra={"fields": {"job": id}})
        fail_job(store, id, internal_error())


def fail_job(store: Store, id: str, error: OddsmithError) -> None:
    with store.database.write() as connection:
        jobs.end(connection, id, "failed", error=Problem.of(error).model_dump_json())
    log.info("A job failed", extra={"fields": {"job": id, "code": error.code}})


def _run(store: Store, id: str, children: ChildPool, watch: "_Watch") -> None:
    def compute(task: Task) -> Outcome:
        try:
            return children.compute(task, store.settings.max_job_seconds, watch)
        except TooLarge as error:
            if error.code != "out_of_memory":
                raise
        # A child is also killed along with its worker, or for memory that others took, so it gets a second try.
        return children.compute(task, store.settings.max_job_seconds, watch)

    with store.database.write() as connection:
        if not jobs.update(connection, id, status="running", started_at=now(), progress=0):
            return
    with store.scratch.file() as path:
        with store.database.read() as connection:
            job = jobs.find(connection, id)
            if job is None or job.status != "running":
                return
            work = Work(job.kind, json.loads(job.options), load_table(connection, id, path))
        outcome = compute_work(store, work, compute)
    with transaction_for(store, outcome) as connection:
        # This locks the job's row, so that of two runs, or a run and a cancellation, only the first has any effect.
        if jobs.update(connection, id, progress=1):
            reply = save(connection, work, outcome)
            jobs.end(connection, id, "succeeded", location=reply.location, result=reply.body)
            log.info("A job succeeded", extra={"fields": {"job": id}})


class _Watch:
    """Records a running job's progress, and stops the run when there is no more call for it."""

    def __init__(self, store: Store, id: str, stopping: Callable[[], bool]) -> None:
        self._store, self._id, self._stopping = store, id, stopping
        self._due = time.monotonic() + PROGRESS_SECONDS

    def __call__(self, share: float) -> None:
        if self._stopping():
            raise Interrupted
        if time.monotonic() < self._due:
            return
        with suppress(Unavailable), self._store.database.write() as connection:  # the fit can go on meanwhile
            if not jobs.update(connection, self._id, progress=min(share, 0.99)):
                raise Interrupted
        self._due = time.monotonic() + PROGRESS_SECONDS


def _find(connection: Connection, id: str) -> Row:
    job = jobs.find(connection, id) if is_id(id) else None
    if job is None:
        raise NotFound("job_not_found", "No job has that id. GET /jobs lists those that exist.")
    return job


def _describe(job: Row) -> JobEntry:
    return JobEntry.model_validate(job._asdict() | {"error": job.error and json.loads(job.error)})


def _to_json(job: Row) -> str:
    entry = _describe(job).model_dump_json()
    return entry if job.result is None else with_member(entry, "result", job.result)
