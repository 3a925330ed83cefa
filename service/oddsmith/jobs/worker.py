"""A worker: it queues the stored jobs, runs its share, and takes over those of workers that have died."""

import logging
import logging.config
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import TYPE_CHECKING

from oddsmith.errors import OddsmithError, Unavailable
from oddsmith.jobs.liveness import Liveness
from oddsmith.logs import log_config
from oddsmith.operations.children import ChildPool
from oddsmith.operations.jobs import fail_job, run_job
from oddsmith.operations.periodic import every
from oddsmith.operations.store import TIDY_SECONDS, Store
from oddsmith.settings import Settings
from oddsmith.storage import jobs

if TYPE_CHECKING:
    from oddsmith.jobs.engine import Engine

DISPATCH_SECONDS = 0.25

log = logging.getLogger(__name__)


@contextmanager
def running_jobs(store: Store, children: ChildPool) -> Iterator[None]:
    """Run jobs in the background until the block ends. Unfinished ones then go to another worker."""
    worker = _Worker(store, children)
    with every(worker.liveness.interval, worker.beat):
        try:
            with every(DISPATCH_SECONDS, worker.dispatch):
                yield
        finally:
            worker.stop()
    worker.leave()


def work_until_stopped(settings: Settings) -> None:
    """Run jobs, and nothing else, until SIGINT or SIGTERM."""
    logging.config.dictConfig(log_config(settings.log_level))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Store(settings) as store, ChildPool() as children, running_jobs(store, children):
        children.warm()
        log.info("Waiting for jobs")
        with every(TIDY_SECONDS, store.tidy), suppress(KeyboardInterrupt):
            Event().wait()


class _Worker:
    def __init__(self, store: Store, children: ChildPool) -> None:
        self._store = store
        self._children = children
        self._engine: Engine | None = None
        self._stopping = Event()
        self._idle = True
        self.liveness = Liveness(store.database, store.settings.worker_timeout_seconds)

    def beat(self) -> None:
        if self._engine is not None:
            self.liveness.beat()

    def dispatch(self) -> None:
        """Bring DBOS in line with the table of jobs. Each step is safe to repeat, and for workers to take at once."""
        with self._store.database.read() as connection:
            unfinished = jobs.unfinished(connection)
        if self._idle and not unfinished:
            return
        engine = self._engine or self._start_engine()
        workflows = engine.workflows()
        if dead := self.liveness.dead_among(workflows.busy_workers):
            log.warning("Taking over from dead workers", extra={"fields": {"workers": sorted(dead)}})
            engine.recover(dead)
        for job in workflows.given_up:
            detail = "The worker died each time that it ran this job. Check the workers' memory, and send it again."
            fail_job(self._store, job, OddsmithError("job_abandoned", detail))
        # A job whose run was interrupted is thereby unknown to DBOS in the next round, and is queued afresh.
        engine.forget(workflows.ended)
        for job in unfinished:
            if job not in workflows.active and job not in workflows.ended:
                engine.enqueue(job)
        self._idle = not unfinished and not workflows.active

    def stop(self) -> None:
        self._stopping.set()
        if self._engine is not None:
            self._engine.close()

    def leave(self) -> None:
        if self._engine is not None:
            with suppress(Unavailable):
                self.liveness.leave()

    def _start_engine(self) -> "Engine":
        """DBOS is slow to import and start, so it waits for the first job."""
        from oddsmith.jobs.engine import Engine

        self.liveness.beat()
        self._engine = Engine(self._store, self.liveness.worker, self._run)
        return self._engine

    def _run(self, job: str) -> None:
        with suppress(Unavailable):
            run_job(self._store, job, self._children, self._stopping.is_set)
