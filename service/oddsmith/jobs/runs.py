"""One attempt at one job, from taking it off the queue to ending it or putting it back."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from threading import Event

from sqlalchemy import Connection

from oddsmith.errors import OddsmithError, Unavailable
from oddsmith.operations.children import ChildPool
from oddsmith.operations.failures import as_error
from oddsmith.operations.naming import new_id
from oddsmith.operations.periodic import every
from oddsmith.operations.schemas import Problem
from oddsmith.operations.store import Store
from oddsmith.operations.uploads import load_table
from oddsmith.operations.work import Work, compute_work, save, saving
from oddsmith.storage import documents, jobs
from oddsmith.storage.paging import Row
from oddsmith.storage.schema import now

BEAT_SECONDS = 0.25
MAX_PAUSE_SECONDS = 60
RECORDING_PAUSE_SECONDS = 1

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The run must stop without ending its job: it no longer holds the job, or the worker is shutting down."""


def run_next(store: Store, children: ChildPool, stopping: Event) -> bool:
    """Make an attempt at the oldest job that is due. False if there is none."""
    # An idle worker only reads, so that it never takes SQLite's write lock.
    with store.database.read() as connection:
        if jobs.next_due(connection) is None:
            return False
    with store.database.write() as connection:
        id = jobs.next_due(connection, lock=True)
        if id is None:
            return False
        job = jobs.start(connection, id, run=new_id())
    _Run(store, job, children, stopping).attempt()
    return True


def fail(connection: Connection, id: str, error: OddsmithError) -> None:
    jobs.end(connection, id, "failed", error=Problem.of(error).model_dump_json())
    log.info("A job failed", extra={"fields": {"job": id, "code": error.code}})


def _may_pass(error: OddsmithError, attempts: int) -> bool:
    if error.code == "out_of_memory":
        return attempts == 1  # the memory may have been taken by others
    return isinstance(error, Unavailable) or error.code == "database_error"


class _Run:
    """Every write starts with a heartbeat, which locks the job's row and proves that this run still holds it."""

    def __init__(self, store: Store, job: Row, children: ChildPool, stopping: Event) -> None:
        self._store = store
        self._job = job
        self._children = children
        self._stopping = stopping
        self._progress = 0.0
        self._is_lost = False

    def attempt(self) -> None:
        interval = min(BEAT_SECONDS, self._store.settings.worker_timeout_seconds / 10)
        with every(interval, self._keep_beating):
            try:
                self._compute_and_save()
            except Interrupted:
                log.info("A job was interrupted", extra={"fields": {"job": self._job.id}})
                self._record(self._hand_on)
            except Exception as error:
                cause = as_error(error)
                if cause.status == OddsmithError.status:
                    log.exception("A job met a fault", extra={"fields": {"job": self._job.id}})
                self._record(partial(self._retry_or_fail, error=cause))

    def _compute_and_save(self) -> None:
        store = self._store
        job = self._job
        compute = partial(self._children.compute, seconds=store.settings.max_job_seconds, watch=self._watch)
        with store.scratch.workspace() as workspace:
            with store.database.read() as connection:
                work = Work(job.kind, json.loads(job.options), load_table(connection, job.id, workspace))
            outcome = compute_work(store, work, compute, workspace)
            with saving(store, outcome) as connection:
                if not self._beat(connection):
                    raise Interrupted
                reply = save(connection, work, outcome)
                result = documents.copy(connection, reply.body, job.id, "result")
                jobs.end(connection, job.id, "succeeded", progress=1, location=reply.location, result=result)
        log.info("A job succeeded", extra={"fields": {"job": job.id}})

    def _watch(self, share: float) -> None:
        self._progress = min(share, 0.99)
        if self._is_lost or self._stopping.is_set():
            raise Interrupted

    def _keep_beating(self) -> None:
        # The fit goes on while the database is away. It stops at the first beat that finds the job in other hands.
        with suppress(Unavailable), self._store.database.write(urgent=True) as connection:
            self._is_lost = not self._beat(connection)

    def _beat(self, connection: Connection) -> bool:
        return jobs.beat(connection, self._job.id, self._job.run, self._progress)

    def _record(self, ending: Callable[[Connection], None]) -> None:
        """Write down how the attempt ended, once the database lets us. If we stop first, another worker takes over."""
        while True:
            with suppress(OddsmithError):
                with self._store.database.write() as connection:
                    if self._beat(connection):
                        ending(connection)
                return
            if self._stopping.wait(RECORDING_PAUSE_SECONDS):
                return

    def _hand_on(self, connection: Connection) -> None:
        """A shutdown is not the job's fault, so this attempt does not count."""
        jobs.queue_again(connection, self._job.id, self._job.attempts - 1)

    def _retry_or_fail(self, connection: Connection, error: OddsmithError) -> None:
        attempts = self._job.attempts
        if not _may_pass(error, attempts) or attempts > self._store.settings.max_job_recoveries:
            fail(connection, self._job.id, error)
            return
        pause = min(2 ** (attempts - 1), MAX_PAUSE_SECONDS)
        jobs.queue_again(connection, self._job.id, attempts, not_before=now() + timedelta(seconds=pause))
        fields = {"job": self._job.id, "code": error.code, "attempts": attempts, "pause_seconds": pause}
        log.warning("A job will be tried again", extra={"fields": fields})
