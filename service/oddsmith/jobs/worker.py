"""A worker: it runs its share of the stored jobs, and takes over those of workers that have died."""

import logging
import logging.config
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event

from oddsmith.jobs.recovery import Recovery
from oddsmith.jobs.runs import run_next
from oddsmith.logs import log_config
from oddsmith.operations.children import ChildPool
from oddsmith.operations.periodic import every
from oddsmith.operations.store import TIDY_SECONDS, Store
from oddsmith.settings import Settings

POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


@contextmanager
def running_jobs(store: Store, children: ChildPool) -> Iterator[None]:
    """Run jobs in the background until the block ends. Unfinished ones then go to another worker."""
    settings = store.settings
    recovery = Recovery(store.database, settings.worker_timeout_seconds, settings.max_job_recoveries)
    stopping = Event()

    def run_jobs() -> None:
        while not stopping.is_set() and run_next(store, children, stopping):
            pass

    with ExitStack() as stack:
        stack.enter_context(every(recovery.interval, recovery.check))
        for _ in range(settings.max_running_jobs):
            stack.enter_context(every(POLL_SECONDS, run_jobs))
        stack.callback(stopping.set)
        yield


def work_until_stopped(settings: Settings) -> None:
    """Run jobs, and nothing else, until SIGINT or SIGTERM."""
    logging.config.dictConfig(log_config(settings.log_level))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Store(settings) as store, ChildPool(settings.memory_bytes) as children:
        children.warm()
        with running_jobs(store, children), every(TIDY_SECONDS, store.tidy), suppress(KeyboardInterrupt):
            log.info("Waiting for jobs")
            Event().wait()
