"""What the operations work on: a migrated database, and this process's copies of its models and keys."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Lock
from typing import Self

from sqlalchemy import Connection

from oddsmith.errors import Unavailable
from oddsmith.operations import tasks
from oddsmith.operations.cache import ModelCache
from oddsmith.operations.keys import KeyRing
from oddsmith.operations.scratch import Scratch
from oddsmith.settings import Settings
from oddsmith.storage import changes, jobs, replies
from oddsmith.storage.migrating import HEAD, current_revision, open_configured
from oddsmith.storage.schema import now

FOLLOW_SECONDS = 0.2
REFRESH_SECONDS = 2
"""Models and keys are read again this often even with no change counted, since a restore fills tables one by one."""
TIDY_SECONDS = 300

log = logging.getLogger(__name__)


class Store:
    def __init__(self, settings: Settings, compute: tasks.Compute = tasks.compute) -> None:
        """`compute` prepares large models for the cache."""
        self.settings = settings
        self.limits = settings.limits
        self.database = open_configured(settings)
        self.scratch = Scratch(settings.temp_dir)
        self.cache = ModelCache(self.database, self.scratch, compute, settings)
        self.keys = KeyRing(settings.api_key)
        self.checked_at = 0.0
        """When the models and keys in memory were last known to be the database's, by `time.monotonic`."""
        self._seen: changes.Change | None = None
        self._refreshed_at = 0.0
        self._following = Lock()
        self.follow()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scratch.close()
        self.database.close()

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A transaction that changes models or aliases. These take turns, and this process follows at once."""
        with self.database.write() as connection:
            changes.announce(connection)
            yield connection
        self.follow_if_possible()

    def follow(self) -> None:
        """Catch up with what any process has changed. Most calls are one small query."""
        started = time.monotonic()
        with self.database.read(urgent=True) as connection:
            latest = changes.latest(connection)
        if self._is_behind(latest):
            self._refresh()
        self.checked_at = max(self.checked_at, started)

    def follow_if_possible(self) -> None:
        with suppress(Unavailable):
            self.follow()

    def check_ready(self) -> None:
        with self.database.read(urgent=True) as connection:
            if current_revision(connection) != HEAD:
                raise Unavailable("schema_mismatch", "The database's schema is not the one that this server needs.")
        age = time.monotonic() - self.checked_at
        if age > self.settings.max_stale_seconds:
            detail = f"This server last checked its models and keys against the database {age:.0f} seconds ago."
            raise Unavailable("replica_stale", f"{detail} Its log says why.")

    def tidy(self) -> None:
        """Delete what has expired or been abandoned."""
        self.scratch.remove_abandoned()
        with self.database.write() as connection:
            replies.remove_before(connection, now() - timedelta(hours=self.settings.keep_idempotency_hours))
            jobs.remove_ended_before(connection, now() - timedelta(hours=self.settings.keep_jobs_hours))

    def _refresh(self) -> None:
        # The snapshot is taken under the lock, so that an older one can never follow a newer.
        with self._following, self.database.read(urgent=True) as connection:
            latest = changes.latest(connection)
            if not self._is_behind(latest):
                return
            self.keys.refresh(connection)
            self.cache.refresh(connection)
            if self._seen and latest != self._seen and latest.counter <= self._seen.counter:
                log.warning("The database's history has changed, as after a restore or a failover")
            self._seen = latest
            self._refreshed_at = time.monotonic()

    def _is_behind(self, latest: changes.Change) -> bool:
        return latest != self._seen or time.monotonic() - self._refreshed_at > REFRESH_SECONDS
