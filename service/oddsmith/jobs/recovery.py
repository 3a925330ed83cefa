"""Taking jobs away from workers that have died or hang."""

import logging
from collections import Counter

from sqlalchemy import Connection

from oddsmith.errors import OddsmithError
from oddsmith.jobs.runs import fail
from oddsmith.storage import jobs
from oddsmith.storage.database import Database
from oddsmith.storage.paging import Row

MISSED_CHECKS = 5

log = logging.getLogger(__name__)


class Recovery:
    """A watch over the heartbeats of all running jobs.

    Silence is counted in this worker's own checks, each of which could have been a heartbeat. So machines' clocks need
    not agree, and a database that was down or locked makes nobody look dead.
    """

    def __init__(self, database: Database, timeout_seconds: float, max_recoveries: int) -> None:
        self.interval = timeout_seconds / MISSED_CHECKS
        self._database = database
        self._max_recoveries = max_recoveries
        self._sightings: Counter[tuple[str, int]] = Counter()
        """How many checks in a row have found each run at the same number of beats."""

    def check(self) -> None:
        earlier = self._sightings
        self._sightings = Counter()  # a check that fails starts the count afresh
        with self._database.read() as connection:
            if not jobs.running(connection):
                return
        with self._database.write() as connection:
            for job in jobs.running(connection, lock=True):
                state = (job.run, job.beats)
                self._sightings[state] = earlier[state] + 1
                if self._sightings[state] > MISSED_CHECKS:
                    self._take_away(connection, job)

    def _take_away(self, connection: Connection, job: Row) -> None:
        log.warning("Taking a job from a worker that is silent", extra={"fields": {"job": job.id}})
        if job.attempts <= self._max_recoveries:
            jobs.queue_again(connection, job.id, job.attempts)
            return
        detail = "The worker died in this job's last attempt. Check the workers' memory, and send it again."
        fail(connection, job.id, OddsmithError("job_abandoned", detail))
